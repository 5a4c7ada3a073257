import numpy as np
import pytest


@pytest.fixture
def read_page(models):
    def run(image, model="sys"):
        pipeline, pixels = models.model(model).pipeline, np.asarray(image.convert("RGB"))
        return pipeline.read(pixels)

    return run


@pytest.fixture
def read(read_page):
    return lambda *arguments: read_page(*arguments).lines


@pytest.fixture
def texts(read):
    return lambda image: [line.text for line in read(image)]
