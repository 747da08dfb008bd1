from readurn.cli.main import run

run()
