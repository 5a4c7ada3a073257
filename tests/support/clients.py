"""Unmodified tritonclient, with one way to call it over either transport."""

import numpy as np
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import np_to_triton_dtype

STATUS = {
    "http": {"invalid": "400", "not found": "404", "unavailable": "503", "too large": "413"},
    "grpc": {
        "invalid": "StatusCode.INVALID_ARGUMENT",
        "not found": "StatusCode.NOT_FOUND",
        "unavailable": "StatusCode.UNAVAILABLE",
        "too large": "StatusCode.RESOURCE_EXHAUSTED",
    },
}


class Client:
    def __init__(self, server, transport):
        self.frontend, self.transport = server.frontend, transport
        self.module = getattr(tritonclient, transport)
        self.triton = self.module.InferenceServerClient(getattr(server, transport))
        self.status = STATUS[transport]
        self._as_json = {"as_json": True} if transport == "grpc" else {}

    def close(self):
        self.triton.close()

    def get(self, what, *arguments):
        return getattr(self.triton, f"get_{what}")(*arguments, **self._as_json)

    def infer(self, model, array, name="image", outputs=None, **settings):
        tensor = self.module.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        tensor.set_data_from_numpy(array)
        wanted = [self.module.InferRequestedOutput(output) for output in outputs] if outputs else None
        return self.triton.infer(model, [tensor], outputs=wanted, **settings)

    def send(self, model, *files, **settings):
        return self.infer(model, np.array(files, object), **settings)

    def reply_of(self, result):
        return result.get_response(**self._as_json)


def texts(result):
    return [text.decode() for text in result.as_numpy("texts")]
