"""With this folder on PYTHONPATH, every Python process is on the pretend Mac in the folder PRETEND_MAC."""

import sys

from tests.support import pretend_mac

pretend_mac.be_a_mac(setattr)
if "ocrserve.engines.coreml.worker" in sys.orig_argv:
    from tests.support import pretend_core_ml

    pretend_core_ml.install()
