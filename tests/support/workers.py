"""How the tests are dealt out to the worker processes."""

import re

from xdist.scheduler import LoadFileScheduling

PAGE = "tests/page/"
# Begun last, one of these would leave the other workers idle. The first two compile nothing in common.
LONGEST = (
    "triton",
    "tests/devices/test_coreml",
    PAGE,
    "tests/batch/test_ray",
    "tests/ser/",
    "tests/shipping/",
)


class Dealer(LoadFileScheduling):
    """A file's tests stay together. So do all those on Triton, which share a server, and those in the browser."""

    def _split_scope(self, nodeid):
        file, _, test = nodeid.partition("::")
        if "triton" in re.split("[^a-z]", test):
            return "triton"
        return PAGE if file.startswith(PAGE) else file

    def _assign_work_unit(self, node):
        for part in reversed(LONGEST):
            for scope in [scope for scope in self.workqueue if scope.startswith(part)]:
                self.workqueue.move_to_end(scope, last=False)
        super()._assign_work_unit(node)
