load_from:
  - python_module:
      module_name: faultlens_pipelines.definitions
      location_name: faultlens
