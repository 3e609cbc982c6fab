"""Keeps the interpreter busy in a steady mix of its own functions."""


def work() -> int:
    table: dict[int, str] = {}
    for step in range(4_000_000):
        table[step % 1000] = str(step * step % 977)
    return len(table)


work()
