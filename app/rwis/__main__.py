from rwis.cli.main import run

run()
