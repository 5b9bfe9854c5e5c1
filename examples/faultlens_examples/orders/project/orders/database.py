import subprocess


def query(statement, **values):
    """Through psql, which quotes each :'name' and finds the server by PGHOST and its kin."""
    options = [f"--set={name}={value}" for name, value in values.items()]
    command = ["psql", "-XAtq", "--set=ON_ERROR_STOP=1", *options]
    done = subprocess.run(command, input=statement, capture_output=True, text=True, check=True)
    return done.stdout.strip()
