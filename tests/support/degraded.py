"""Seeded pages with known text, spoilt as a fax, a camera and a scanner spoil them."""

import io
import random

import numpy as np
from PIL import Image, ImageFilter

from tests.support.forms import NAMES, SURNAMES
from tests.support.pictures import encoded
from tests.support.typesetting import chinese_font, column, sheet

CAPTIONS = ["Paid to", "Received from", "Cheque for", "Transfer by", "Standing order", "Refund due to", "Signed for"]
GOODS = ["COFFEE", "RYE BREAD", "Milk 1L", "Stamps", "Olive oil", "BATTERIES", "Notebook", "Green tea", "SOAP", "Rice"]
PHRASES = "开户银行 申请日期 联系电话 工作单位 通讯地址 贷款金额 还款方式 证件号码 家庭收入 审核意见".split()  # noqa: SIM905


def fax():
    """Small, bilevel, speckled and skewed, with half as many rows as columns to the inch."""
    pick = random.Random(1)
    lines = [
        f"{pick.choice(CAPTIONS)} {pick.choice(NAMES)} {pick.choice(SURNAMES)} on "
        f"{pick.randint(1, 28)}/{pick.randint(1, 12)}/2024: {pick.uniform(10, 99_999):,.2f}"
        for _ in range(14)
    ]
    image = _skewed(sheet((640, 520), column(40, 30, lines, 33), 19), 1.5).resize((640, 260))
    black = _with_grain(image, 28) < 165
    return Image.fromarray(~black).resize((640, 520)), lines


def receipt(seed):
    """Faded print, out of focus, under uneven light, in a coarse JPEG."""
    pick = random.Random(seed)
    lines = [f"{pick.randint(1, 9)} x {name} {pick.uniform(1, 99):.2f}" for name in [*GOODS, *GOODS[:4]]]
    image = _skewed(sheet((320, 480), column(40, 30, lines, 30), 17), -3).filter(ImageFilter.GaussianBlur(1.1))
    light = np.linspace(0.55, 1, image.height)[:, None]
    return _compressed(_with_grain((120 + 0.45 * np.asarray(image)) * light, 5), 30), lines


def chinese_scan():
    pick = random.Random(3)
    lines = [f"{''.join(pick.sample(PHRASES, 3))}{pick.randint(100, 99_999)}" for _ in range(10)]
    image = _skewed(sheet((420, 360), column(40, 30, lines, 30), 16, chinese_font), 1)
    return _compressed(_with_grain(image.filter(ImageFilter.GaussianBlur(0.9)), 14), 35), lines


def _skewed(image, degrees):
    return image.convert("L").rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255)


def _with_grain(image, strength):
    pixels = np.asarray(image)
    return np.uint8(np.clip(pixels + np.random.default_rng(0).normal(0, strength, pixels.shape), 0, 255))


def _compressed(pixels, quality):
    return Image.open(io.BytesIO(encoded(Image.fromarray(pixels), "JPEG", quality=quality)))
