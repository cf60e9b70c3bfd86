"""What the planner computes on."""

import cv2
import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def limit_threads(most: int) -> None:
    threads = max(1, min(torch.get_num_threads(), most))
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
