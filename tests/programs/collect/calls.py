"""Makes known numbers of MPI calls through mpi4py, which loads MPI privately."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, total, other = array("i", [world.rank]), array("i", [0]), array("i", [0])
for _ in range(7):
    world.Allreduce(rank, total)
for _ in range(3 + world.rank):
    MPI.COMM_SELF.Barrier()
world.Sendrecv(rank, 1 - world.rank, recvbuf=other)
assert (total[0], other[0]) == (1, 1 - world.rank)
