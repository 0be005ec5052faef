# The one definition of the pipeline. Each stage after the first is expanded over the studies.
# A test holds the code dependencies to what each stage imports.
stages:
  link:
    desc: Give a queued experiment the data that Git ignores
    cmd: ${python} -m cardiopipe.stages.link
    params:
      - studies
    outs:
      # Persistent, or the run cache could skip the stage.
      - artifacts/.linked:
          cache: false
          persist: true

  ingest:
    foreach: ${studies}
    do:
      desc: Read the sources into typed tables
      cmd: ${python} -m cardiopipe.stages ingest ${key}
      deps:
        - ${code}/bodynet/vitals.py
        - ${code}/cohorts
        - ${code}/core
        - ${code}/feed
        - ${code}/imaging
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/ingest.py
        - ${code}/stages/inputs.py
        - ${code}/stages/scans/ingest.py
        - ${item.source}
        - data/schemas
        - data/accepted
        - data/external
        - artifacts/.linked
        # Links to the images of a manifest, so that a changed image is noticed.
        - artifacts/.scans/${key}
      params:
        - studies.${key}.cohort
        - studies.${key}.source
        - studies.${key}.external
      outs:
        - artifacts/${key}/ingest

  validate:
    foreach: ${studies}
    do:
      desc: Check the tables with Great Expectations
      cmd: ${python} -m cardiopipe.stages validate ${key}
      deps:
        - ${code}/checks
        - ${code}/cohorts
        - ${code}/core
        - ${code}/imaging
        - ${code}/models/logistic.py
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/scans/validate.py
        - ${code}/stages/validate.py
        - artifacts/${key}/ingest
      outs:
        - artifacts/${key}/validate

  prepare:
    foreach: ${studies}
    do:
      desc: Derive features, cut windows, and simulate the radio network
      cmd: ${python} -m cardiopipe.stages prepare ${key}
      deps:
        - ${code}/bodynet
        - ${code}/cohorts
        - ${code}/core
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/samplers
        - ${code}/search/rounds.py
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/prepare.py
        - ${code}/stages/scans/prepare.py
        - ${code}/stages/sensing.py
        - artifacts/${key}/validate
      params:
        - seed
        - recipes.${item.recipe}.prepare
      outs:
        - artifacts/${key}/prepare

  split:
    foreach: ${studies}
    do:
      desc: Plan the folds
      cmd: ${python} -m cardiopipe.stages split ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/imaging/plan.py
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/scans/split.py
        - ${code}/stages/split.py
        - artifacts/${key}/prepare
      params:
        - seed
        - split
      outs:
        - artifacts/${key}/split

  encode:
    foreach: ${studies}
    do:
      desc: Fit imputation, scaling and deep features in each training set
      cmd: ${python} -m cardiopipe.stages encode ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/models
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/encode.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
      params:
        - seed
        - recipes.${item.recipe}.encode
      outs:
        - artifacts/${key}/encode

  cluster:
    foreach: ${studies}
    do:
      desc: Fit K-modes in each training set
      cmd: ${python} -m cardiopipe.stages cluster ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/models/layers.py
        - ${code}/stages/__main__.py
        - ${code}/stages/cluster.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
      params:
        - seed
        - recipes.${item.recipe}.cluster
      outs:
        - artifacts/${key}/cluster

  select:
    foreach: ${studies}
    do:
      desc: Search for feature masks in each training set
      cmd: ${python} -m cardiopipe.stages select ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/models/layers.py
        - ${code}/models/logistic.py
        - ${code}/samplers
        - ${code}/search
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - ${code}/stages/select.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
        - artifacts/${key}/cluster
      params:
        - seed
        - recipes.${item.recipe}.select
      outs:
        - artifacts/${key}/select

  augment:
    foreach: ${studies}
    do:
      desc: Make synthetic rows for each training set
      cmd: ${python} -m cardiopipe.stages augment ${key}
      deps:
        - ${code}/augment
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/models
        - ${code}/stages/__main__.py
        - ${code}/stages/augment.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
      params:
        - seed
        - recipes.${item.recipe}.augment
      outs:
        - artifacts/${key}/augment

  reduce:
    foreach: ${studies}
    do:
      desc: Fit PCA in each training set
      cmd: ${python} -m cardiopipe.stages reduce ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/models/layers.py
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - ${code}/stages/reduce.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
        - artifacts/${key}/cluster
        - artifacts/${key}/select
      params:
        - recipes.${item.recipe}.reduce
      outs:
        - artifacts/${key}/reduce

  tune:
    foreach: ${studies}
    do:
      desc: Search for the best network of each fold
      cmd: ${python} -m cardiopipe.stages tune ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/samplers
        - ${code}/search
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - ${code}/stages/resuming.py
        - ${code}/stages/scans/tune.py
        - ${code}/stages/tune.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
        - artifacts/${key}/cluster
        - artifacts/${key}/select
        - artifacts/${key}/augment
        - artifacts/${key}/reduce
      params:
        - seed
        - recipes.${item.recipe}.tune
      outs:
        - artifacts/${key}/tune

  train:
    foreach: ${studies}
    do:
      desc: Fit the fold models and the final model
      cmd: ${python} -m cardiopipe.stages train ${key}
      deps:
        - ${code}/cohorts/folds.py
        - ${code}/cohorts/holdouts.py
        - ${code}/core
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/samplers
        - ${code}/search
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/reading.py
        - ${code}/stages/scans/train.py
        - ${code}/stages/train.py
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
        - artifacts/${key}/cluster
        - artifacts/${key}/select
        - artifacts/${key}/augment
        - artifacts/${key}/reduce
        - artifacts/${key}/tune
      params:
        - seed
        - recipes.${item.recipe}.train
      outs:
        - artifacts/${key}/train

  evaluate:
    foreach: ${studies}
    do:
      desc: Score the out-of-fold risks, and write the report and the model bundle
      cmd: ${python} -m cardiopipe.stages evaluate ${key}
      deps:
        - ${code}/augment/fidelity.py
        - ${code}/bodynet
        - ${code}/checks/narrowing.py
        - ${code}/checks/sample_size.py
        - ${code}/cohorts
        - ${code}/core
        - ${code}/evaluation
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/registry
        - ${code}/reporting
        - ${code}/samplers
        - ${code}/search
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/evaluate.py
        - ${code}/stages/inputs.py
        - ${code}/stages/losses.py
        - ${code}/stages/provenance.py
        - ${code}/stages/reading.py
        - ${code}/stages/scans/evaluate.py
        - ${code}/stages/sensed_evidence.py
        - ${code}/stages/sensing.py
        - artifacts/${key}/validate
        - artifacts/${key}/prepare
        - artifacts/${key}/split
        - artifacts/${key}/encode
        - artifacts/${key}/cluster
        - artifacts/${key}/select
        - artifacts/${key}/augment
        - artifacts/${key}/reduce
        - artifacts/${key}/tune
        - artifacts/${key}/train
      params:
        - seed
        - split
        - gate.provisional
        - predict
        - studies.${key}.recipe
        - recipes.${item.recipe}
      outs:
        - artifacts/${key}/evaluate
        - reports/${key}/predictions.csv
        - reports/${key}/model-card.html
        - reports/${key}/network.json
        - reports/${key}/run.safetensors
        - reports/${key}/tables
        - reports/${key}/figures
      metrics:
        - reports/${key}/metrics.json
      plots:
        - reports/${key}/plots/roc.csv:
            x: false_positive_rate
            y: sensitivity
        - reports/${key}/plots/precision_recall.csv:
            x: recall
            y: precision
        - reports/${key}/plots/calibration.csv:
            x: predicted
            y: observed

  register:
    foreach: ${studies}
    do:
      desc: Store the bundle, and promote it if it passes the gate
      cmd: ${python} -m cardiopipe.stages register ${key}
      deps:
        - ${code}/cohorts
        - ${code}/core
        - ${code}/evaluation/intervals.py
        - ${code}/evaluation/metrics.py
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/registry
        - ${code}/reporting
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/register.py
        - artifacts/${key}/prepare
        - artifacts/${key}/evaluate
      params:
        - gate
      outs:
        # Uncached, or the run cache would skip the stage and leave the registry as it was.
        - artifacts/${key}/register:
            cache: false
        # An empty file, through which DVC notices that the registry was deleted.
        - registry/${key}/.registered:
            cache: false
            persist: true
        # The bundle's report, with the gate's decision added.
        - reports/${key}/report.html

  monitor:
    foreach: ${studies}
    do:
      desc: Compare the external cohorts with the training rows
      cmd: ${python} -m cardiopipe.stages monitor ${key}
      deps:
        - ${code}/cohorts
        - ${code}/core
        - ${code}/features
        - ${code}/imaging
        - ${code}/models
        - ${code}/monitoring
        - ${code}/registry
        - ${code}/stages/__main__.py
        - ${code}/stages/context.py
        - ${code}/stages/dispatch.py
        - ${code}/stages/inputs.py
        - ${code}/stages/monitor.py
        - artifacts/${key}/prepare
        - artifacts/${key}/evaluate
        - artifacts/${key}/register
      params:
        - monitor
      outs:
        - artifacts/${key}/monitor
        - reports/${key}/drift
