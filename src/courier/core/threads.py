"""One thread for each process: there are more processes than cores, and an idle BLAS thread spins.

The libraries read these variables once, so they must be set before NumPy is imported. This module imports nothing.
"""

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
