import os

from courier.threads import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy and OpenCV start their thread pools
