from faultlens_pipelines.cli import main

main()
