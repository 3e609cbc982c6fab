//! Inputs for real applications.

use crate::Scratch;

/// `water.tpr`: ten steps of a small box of water, for `gmx_mpi mdrun`.
pub fn prepare_water_box(scratch: &Scratch) {
    let includes = "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spce.itp\"";
    scratch.write("water.top", format!("{includes}\n[ system ]\nwater\n[ molecules ]\n"));
    scratch.write("md.mdp", "nsteps = 10\ncoulombtype = PME\n");
    scratch.ok("gmx_mpi -quiet solvate -cs spc216 -box 3.72412 -o water.gro -p water.top
                gmx_mpi -quiet grompp -f md.mdp -c water.gro -p water.top -o water.tpr");
}

/// `hpccinf.txt`, a value a line: one matrix of that order, in blocks of 50, on 1 × 2 ranks.
pub fn prepare_hpcc(scratch: &Scratch, order: u32) {
    let problem = format!("- - HPL.out 8 1 {order} 1 50 0 1 1 2");
    let tuning = "16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 1200 0 40";
    scratch.write("hpccinf.txt", format!("{problem} {tuning} ").replace(' ', "\n"));
}
