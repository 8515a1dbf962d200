"""Workers of Python's multiprocessing form a job. The arguments are the library, the start method and the case."""

import ctypes
import multiprocessing
import os
import signal
import sys

ALLGATHER = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)


def work(pe, npes, board, barrier):
    @ALLGATHER
    def allgather(own, everyone, size, _):
        ctypes.memmove(ctypes.addressof(board) + pe * size, own, size)
        barrier.wait()
        ctypes.memmove(everyone, board, npes * size)
        barrier.wait()
        return 0

    shmem = ctypes.CDLL(sys.argv[1])
    shmem.shmem_calloc.restype = ctypes.POINTER(ctypes.c_int)
    assert shmem.shmemx_init_group(pe, npes, allgather, None, 0, None) == 0 and shmem.shmem_n_pes() == npes
    total = shmem.shmem_calloc(ctypes.c_size_t(1), ctypes.c_size_t(4))
    shmem.shmem_int_atomic_add(total, pe + 1, 0)
    if sys.argv[3] == "killed" and pe == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    shmem.shmem_barrier_all()
    assert shmem.shmem_int_g(total, 0) == npes * (npes + 1) // 2
    if sys.argv[3] == "finalize":
        shmem.shmem_finalize()


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    shared = (3, context.RawArray("c", 1 << 16), context.Barrier(3))
    workers = [context.Process(target=work, args=(pe, *shared)) for pe in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(*(worker.exitcode for worker in workers))
