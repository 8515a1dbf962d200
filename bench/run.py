#!/usr/bin/python3
"""Measures Quietus beside Open MPI and the hardware's floor. See README.md in this directory."""
import sys

from driver.command_line import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
