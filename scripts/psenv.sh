# shellcheck shell=sh
# Source this file to use the perfsuite-rs that it was installed with: . PREFIX/bin/psenv.sh

# POSIX gives a sourced file no way to learn its name, so each shell is asked in its own way.
if [ -n "${BASH_VERSION-}" ]; then
  eval 'ps_file=${BASH_SOURCE[0]}'
elif [ -n "${ZSH_VERSION-}" ]; then
  eval 'ps_file=${(%):-%x}'
else
  # dash and its relatives hold the file open while they read it.
  ps_file=
  for ps_descriptor in "/proc/$$/fd"/*; do
    case $(readlink "$ps_descriptor") in */psenv.sh) ps_file=$ps_descriptor ;; esac
  done
fi

if [ -n "$ps_file" ]; then
  PS_ROOT=$(dirname "$(dirname "$(readlink -f "$ps_file")")")
  export PS_ROOT
  export PATH="$PS_ROOT/bin${PATH:+:$PATH}"
  export LD_LIBRARY_PATH="$PS_ROOT/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  export LIBRARY_PATH="$PS_ROOT/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
  export CPATH="$PS_ROOT/include${CPATH:+:$CPATH}"
  export PKG_CONFIG_PATH="$PS_ROOT/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
  # An empty entry stands for the system's own manual pages.
  export MANPATH="$PS_ROOT/share/man:${MANPATH-}"
else
  echo "psenv.sh: this shell does not tell where the file is; source it from bash, zsh or dash" >&2
fi
unset ps_file ps_descriptor
