"""`python -m probing_gym`, for where the `probing-gym` script is not on the path."""

from probing_gym.cli import main

if __name__ == "__main__":
    main(prog_name="probing-gym")
