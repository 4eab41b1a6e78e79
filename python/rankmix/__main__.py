"""``python -m rankmix``."""

from rankmix.cli import main

if __name__ == "__main__":
    main()
