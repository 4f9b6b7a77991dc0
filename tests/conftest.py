import os

from courier.ros.graph import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy and OpenCV start their thread pools
