"""With this folder on PYTHONPATH, every Python process is on the pretend Mac in the folder PRETEND_MAC."""

import gc
import sys

from tests.support import pretend_mac

# As without the extra train. coremltools would import it, which doubles the time of its start.
sys.modules["sklearn"] = None
# A conversion makes millions of objects, and keeps most.
gc.set_threshold(100_000)
pretend_mac.be_a_mac(setattr)
if "ocrserve.engines.coreml.worker" in sys.orig_argv:
    from tests.support import pretend_core_ml

    pretend_core_ml.install()
