"""How the tests are dealt out to the worker processes."""

import re

from xdist.scheduler import LoadFileScheduling

# Begun last, one of these would leave the other workers idle.
LONGEST = (
    "triton",
    "tests/devices/test_coreml",
    "tests/batch/test_ray",
    "tests/ser/",
    "tests/page/",
    "tests/shipping/",
)


class Dealer(LoadFileScheduling):
    """A file's tests stay together, but all those on Triton go to one worker, so that they share one server."""

    def _split_scope(self, nodeid):
        file, _, test = nodeid.partition("::")
        return "triton" if "triton" in re.split("[^a-z]", test) else file

    def _assign_work_unit(self, node):
        for part in reversed(LONGEST):
            for scope in [scope for scope in self.workqueue if scope.startswith(part)]:
                self.workqueue.move_to_end(scope, last=False)
        super()._assign_work_unit(node)
