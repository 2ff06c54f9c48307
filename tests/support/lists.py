"""Lists of texts to search, and a matcher whose opinions a test chooses."""

import random
import string

import numpy as np

from mgcnn.inference.decision import Calibration
from mgcnn.task import Task

TEXTS = [
    "how do i reset my password",
    "where is my order",
    "the red car runs",
    "How do I  reset my PASSWORD",
    "",
    "a small bird sings",
    "where is my new order",
    "can i change my card",
]
# Unrelated texts in scripts that an English model lacks.
UNREADABLE = [
    "ข้าวผัดกุ้ง",
    "รถยนต์ไฟฟ้า",
    "ลืมรหัสผ่าน",
    "ขอเงินคืน",
    "冰箱坏了",
    "забыл пароль",
    "красный дом",
    "🍎",
    "🚗",
]


def random_texts(count, seed=0, words=6):
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in range(500)]
    return [" ".join(rng.choices(vocabulary, k=words)) for _ in range(count)]


class OpinionatedMatcher:
    def __init__(self, logit, task=None, familiarity=1.0):
        self.familiarity = lambda words: familiarity
        self.task, self.calibration, self._logit = task or Task("binary", ("0", "1")), Calibration(), logit

    def logits(self, pairs):
        return np.array([self._logit(a, b) for a, b in pairs], np.float32).reshape(-1, self.task.outputs)
