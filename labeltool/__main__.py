from labeltool.cli import main

main(prog_name="labeltool")
