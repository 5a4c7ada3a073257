"""Serve the test weights, with any options of `ocrserve serve`: python -m tools.serve_test_repository"""

import sys

from ocrserve.cli import main
from tools.weights import repository

if __name__ == "__main__":
    with repository() as root:
        sys.argv[1:1] = ["serve", "--repository", str(root)]
        main()
