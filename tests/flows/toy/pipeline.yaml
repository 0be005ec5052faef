# The shape of the real dvc.yaml, with stages that take no time.
stages:
  tune:
    foreach: ${studies}
    do:
      desc: Pretend to search
      cmd: ${python} stage.py tune ${key}
      deps:
        - ${code}/core
        - ${item.source}
      params:
        - recipes.${item.recipe}.tune
      outs:
        - artifacts/${key}/tune
  evaluate:
    foreach: ${studies}
    do:
      cmd: ${python} stage.py evaluate ${key}
      deps:
        - artifacts/${key}/tune
      outs:
        - reports/${key}/drift
        - reports/${key}/plots/roc.csv
        - artifacts/${key}/validate
      metrics:
        - reports/${key}/metrics.json
  register:
    foreach: ${studies}
    do:
      cmd: ${python} stage.py register ${key}
      deps:
        - reports/${key}/metrics.json
      params:
        - gate
      outs:
        - artifacts/${key}/register:
            cache: false
plots:
  - reports/statlog/plots/roc.csv
