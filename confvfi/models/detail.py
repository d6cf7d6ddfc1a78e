"""Fine detail: the energy that blur takes out of a picture first. Free of torch."""

import cv2
import numpy as np

_blur = cv2.getGaussianKernel(7, 0.6)

DETAIL_FILTER = cv2.Laplacian(np.asarray(_blur @ _blur.T, np.float32), -1)[1:-1, 1:-1].copy()
"""A 5x5 Laplacian of a Gaussian. Detail is the mean square of the luma's response to it."""
DETAIL_FILTER -= DETAIL_FILTER.mean()
