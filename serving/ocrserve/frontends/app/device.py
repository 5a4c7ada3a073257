"""The routes under /device."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response

from ocrserve.devices.live import LiveDevice
from ocrserve.errors import InputError
from ocrserve.frontends.app.forms import parse_form
from ocrserve.frontends.app.openapi import Operation
from ocrserve.frontends.app.schemas import DeviceMode, DeviceStatus
from ocrserve.frontends.http.bodies import receive_settings
from ocrserve.frontends.http.door import json_reply
from ocrserve.limits import Limits


class DeviceRoutes:
    def __init__(self, device: LiveDevice, limits: Limits) -> None:
        self._device, self._limits = device, limits
        self.operations = [
            Operation("GET", "/device", self.device, DeviceStatus),
            Operation("POST", "/device/mode", self.set_mode, DeviceStatus, form=DeviceMode, json=DeviceMode),
            Operation("POST", "/device/calibrate", self.calibrate, DeviceStatus),
        ]

    async def device(self, _: Request) -> Response:
        """Where the models run, and why."""
        return json_reply(await asyncio.to_thread(self._device.status))

    async def set_mode(self, request: Request) -> Response:
        """Store the mode for the next start."""
        body = await receive_settings(request, self._limits)
        fields = (await asyncio.to_thread(parse_form, request, body)).fields
        if "mode" not in fields:
            raise InputError("Give the mode in a form, the query or JSON: mode=auto, mode=gpu or mode=cpu.")
        await asyncio.to_thread(self._device.set_mode, str(fields["mode"]))
        return await self.device(request)

    async def calibrate(self, request: Request) -> Response:
        """Start timing the CPU and the accelerator. GET /device has the result."""
        await asyncio.to_thread(self._device.calibrate)
        return await self.device(request)
