#!/usr/bin/env python
from taskbay.__main__ import main

if __name__ == "__main__":
    main()
