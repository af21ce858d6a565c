from latchwork.cli import main

main(prog_name="latchwork")
