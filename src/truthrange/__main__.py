"""`python -m truthrange`."""

from truthrange.cli import main

main()
