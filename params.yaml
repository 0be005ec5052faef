# Every setting of the pipeline. docs/parameters.md has the full reference.

code: components/cardiopipe # the library, whose files the stages depend on
python: python # the command that runs the stages
seed: 0 # the same data and seed give the same result

# A study is a cohort and a recipe. `cardiopipe add` writes one; so can you.
#   source:   your file or, for a known cohort, the folder that is searched before any download
#   external: cohorts to validate on and to watch for drift
studies:
  cleveland:
    cohort: cleveland
    recipe: auto
    source: data/public
    external: [hungarian, switzerland, long-beach]
  statlog:
    cohort: statlog
    recipe: gan
    source: data/public
    external: []
  # The other known cohorts. Remove a line's `#` to turn it on.
  # kaggle-cardio: {cohort: kaggle-cardio, recipe: auto, source: data/public, external: []}
  # uci-echo: {cohort: uci-echo, recipe: auto, source: data/public, external: []}
  # newborn-vitals: {cohort: newborn-vitals, recipe: wban, source: data/public, external: []} # simulated
  # uci-heart: {cohort: uci-heart, recipe: auto, source: data/public, external: []}
  # hungarian: {cohort: hungarian, recipe: auto, source: data/public, external: []}
  # switzerland: {cohort: switzerland, recipe: auto, source: data/public, external: []}
  # long-beach: {cohort: long-beach, recipe: auto, source: data/public, external: []}

split:
  folds: 5 # outer folds; the others serve as each one's inner folds
  stop_share: 0.15 # share of each training set that is kept for early stopping
  search_rows: 10000 # a larger cohort is searched on one inner fold and this many rows

gate:
  auc_margin: 0.005 # a challenger may trail the champion's AUC by this much
  calibration_margin: 0.02 # and its calibration error may exceed the champion's by this much
  noise_allowance: 0.015 # on a small cohort, sampling noise may widen each margin by at most this
  manual: false # true: only `cardiopipe promote` changes the champion
  provisional: false # true: store the model, but never displace a champion

predict:
  min_usable: 0.5 # a row with a smaller share of usable fields gets no risk

monitor:
  false_alarms: 0.01 # the most that undrifted batches may alarm, over all columns
  min_effect: 0.1 # the least distance between distributions (0 to 1) that counts as drift
  min_rows: 30 # a smaller batch gets no verdict

feed: # files dropped in data/incoming/STUDY/
  settle_seconds: 5 # a file is read once it has been unchanged for this long
  follow_up_days: 0 # a row is held back until this long after its time
  window_rows: 60 # small files are pooled until there are this many rows to judge
  silence_days: 7 # alert when a feed has brought nothing for this long
  calm_windows: 3 # an episode of drift ends after this many windows without it
  notify: [] # Prefect notification blocks that get the alerts, as TYPE/NAME

schedule: # used by `cardiopipe up`; a cron line, or null for none
  retrain: "0 2 * * *" # trains only what has changed
  monitor: "0 * * * *" # takes in new files and looks for drift
  timezone: UTC # of both
  work_pool: null # a Prefect work pool to run on, in place of `up`'s own worker

compute: # these change where work runs, and never a result
  dask: null # the address of a Dask scheduler, to train stacks on its workers
  optuna_storage: null # a database URL, to keep the tuning trials there

quick: # `run --quick` lowers these settings of every recipe to at most:
  prepare.network.selection.evaluations: 60
  encode.deep.epochs: 15
  select.evaluations: 40
  augment.steps: 150
  tune.trials: 10
  tune.epochs: 10
  tune.patience: 2
  train.repeats: 1
  train.scans.most_steps: 200
  evaluate.resamples: 200

# A step's `use` is never, always, or search (tuning decides, in each fold).
# A network's setting is a value, a list of choices, or a range {low, high, step or log}.
recipes:
  auto: # the best model that we can build; each paper's step is used only where it helps
    prepare:
      derive: true # add BMI and mean arterial pressure where their sources exist
    encode:
      categories: one-hot # or ordinal
      scale: z-score # or min-max
    cluster:
      use: search
      clusters: 6 # K-modes' k
      restarts: 5 # the cheapest of these is kept
    select:
      use: search
      sampler: hho # docs/samplers.md lists them
      evaluations: 160 # masks tried in each training set
      masks: 2 # best masks that tuning may pick from
    augment:
      use: search
      method: gan # or smote
      ratio: 2.0 # most synthetic rows per real row
      steps: 600 # GAN minibatches
    reduce:
      use: search
      components: 0.9 # a count, or the share of variance to keep
    tune:
      sampler: hho
      trials: 30 # candidates for each network in each fold
      epochs: 60 # at most
      patience: 8 # epochs without gain before a network stops
      compare: [dense] # the networks to train; inner folds pick the one to serve
      networks:
        dense:
          architecture: dense
          width: {low: 16, high: 64, step: 8} # first hidden layer
          width2: [0, 32] # second hidden layer; 0 is none
          activation: relu
          dropout: {low: 0.0, high: 0.5}
          learning_rate: {low: 0.001, high: 0.02, log: true}
          weight_decay: {low: 0.001, high: 1.0, log: true}
          linear_prior: [0, 400] # logistic regression guides it, with the weight of this many patients
    train:
      repeats: 4 # seeds of the tuned network that are averaged
      blend: [logistic, boosted] # models that are blended with the network
      ablate: [cluster, select, augment, reduce] # steps whose worth is measured
      threshold: prevalence # the risk from which the prediction is 1: that of the inner folds, or a number
    evaluate:
      baselines: [] # beside logistic regression and boosted trees
      resamples: 1000 # bootstrap samples behind each interval

  gan: # Sarra et al. 2022: conditional GAN, PCA, then a 1D-CNN or a Bi-LSTM
    prepare:
      derive: false
    encode:
      categories: ordinal
      scale: z-score
    cluster:
      use: never
    select:
      use: never
    augment:
      use: always
      method: gan
      ratio: 2.0
      steps: 600
    reduce:
      use: always
      components: 5
    tune:
      sampler: random # as in the paper
      trials: 10
      epochs: 40
      patience: 6
      compare: [cnn] # [cnn, bilstm] trains both
      networks:
        cnn:
          architecture: cnn
          width: {low: 8, high: 64, step: 8} # filters of the first convolution
          width2: 8 # and of the second
          kernel: [3, 5]
          head: {low: 16, high: 128, step: 16} # dense layer before the output
          activation: [elu, relu, tanh]
          learning_rate: {low: 0.0001, high: 0.01, log: true}
        bilstm:
          architecture: bilstm
          width: {low: 16, high: 128, step: 16} # units in each direction
          width2: 48
          readout: all # the head reads every step
          head: 48
          activation: [elu, relu, tanh]
          dropout: 0.7
          learning_rate: {low: 0.0001, high: 0.01, log: true}
    train:
      repeats: 4
      blend: []
      ablate: [augment, reduce]
      threshold: prevalence
    evaluate:
      baselines: [svm, ann]
      resamples: 1000

  hho: # Scientific Reports 2025: bins, K-modes, Harris hawks selection, SMOTE, and five networks
    prepare:
      derive: true
    encode:
      categories: ordinal
      scale: min-max
      bin: true # numbers become their bins
      keep_sources: false # BMI and mean pressure replace the columns that they come from
      trim: 0.02 # training rows in either tail of those columns are left out
    cluster:
      use: always
      clusters: 8
      restarts: 5
    select:
      use: always
      sampler: hho
      evaluations: 260
      refine: true # spend what repeated masks saved on the best ones' neighbours
      error: balanced # the mean of the two classes' error rates; or brier
      size_weight: 0.01 # the weight of a mask's size against its error
    augment:
      use: always
      method: smote # up to parity of the classes
      neighbours: 5
    reduce:
      use: never
    tune: # the paper fixes every setting, so inner folds only pick the network
      epochs: 200
      patience: 3
      compare: [mlp, cnn, lstm, bilstm, gru]
      networks:
        mlp: {architecture: dense, width: 128, width2: 64, activation: selu, dropout: 0.2, weight_decay: 0.004, learning_rate: 0.003}
        cnn: {architecture: cnn, width: 32, kernel: 3, pool: true, head: 64, activation: selu, dropout: 0.3, weight_decay: 0.004, learning_rate: 0.003, batch_size: 64}
        lstm: {architecture: lstm, width: 50, width2: 25, weight_decay: 0.004, learning_rate: 0.01, batch_size: 64}
        bilstm: {architecture: bilstm, width: 50, width2: 25, dropout: 0.2, weight_decay: 0.004, learning_rate: 0.01, batch_size: 64}
        gru: {architecture: gru, width: 128, width2: 64, batch_norm: true, head: 128, dropout: 0.3, learning_rate: 0.003, batch_size: 64}
    train:
      repeats: 1
      blend: []
      ablate: []
      threshold: prevalence
    evaluate:
      baselines: [] # the five networks are each other's baselines
      resamples: 1000

  dcfnn: # Scientific Reports 2025: arithmetic selection, a convolutional fuzzy network, stork tuning
    prepare:
      derive: false
    encode:
      categories: ordinal
      scale: z-score
    cluster:
      use: never
    select:
      use: always
      sampler: aoa
      evaluations: 260
      refine: true
      error: balanced
    augment:
      use: never
    reduce:
      use: never
    tune:
      sampler: stork
      population: 5 # agents of the sampler
      trials: 15
      objective: balanced # or log-loss
      epochs: 50
      patience: 4
      compare: [fuzzy]
      networks:
        fuzzy:
          architecture: fuzzy
          width: {low: 8, high: 64, step: 8} # filters of the first convolution; the second has twice as many
          sets: {low: 2, high: 7} # fuzzy sets for each input
          head: 64
          dropout: {low: 0.0, high: 0.6}
          optimizer: sgd # or adam
          learning_rate: {low: 0.0001, high: 0.1, log: true}
          batch_size: [64, 128, 256, 512]
    train:
      repeats: 1
      blend: []
      ablate: [select]
      threshold: prevalence
    evaluate:
      baselines: [linear-svm, svm, forest, knn, bagging]
      resamples: 1000

  wban: # Veerabaku et al. 2023: vital signs over a simulated radio network, deep features, a Bi-LSTM
    prepare:
      window: 12 # readings that make one row, if the cohort has a group and a time
      network: # docs/recipes/wban.md says which of these numbers are assumptions
        vitals: {hr: null, rr: null, spo2: null} # their columns; null finds one by its usual names
        other_features: false # true: the model also gets the other columns, which cross no radio
        patients: auto # adult or newborn; auto is newborn if most breathe 30 times a minute or more
        thresholds: # a reading beyond these is critical; the threshold rule flags so many `signs`
          newborn: {hr: {below: 100}, rr: {above: 53}, spo2: {below: 92}, signs: 3}
          adult: {hr: {below: 50, above: 120}, rr: {below: 9, above: 24}, spo2: {below: 92}, signs: 1}
        hubs: 8 # patients who send at once
        channels: 79
        rate_kbps: 485.7 # or 121.4, 242.9, 971.4
        slots: 8 # TDMA slots after each beacon
        slot_ms: 2.0
        occupancy: [2, 5] # a channel's busy share follows this beta distribution; or one share for all
        interference_db: [0, 10] # its power over the noise, from and to
        snr_db: [6, 16] # of each hub on each channel, from and to
        time_bandwidth: 50 # a sensing takes twice as many samples
        false_alarms: 0.05 # the share of idle sensings that seem busy
        sensings: 20 # of each channel
        busy_limit: 0.5 # a channel that seems busier is no candidate
        weights: {loss: 0.4, attempts: 0.2, delay: 0.2, instability: 0.2} # of the objective
        sharing: 0.6 # the objective expects each further hub on a channel to scale success by this
        slow_ms: 20 # and counts a delay up to this
        attempts: 4 # a frame is dropped after so many
        deadline_ms: 250 # or when its reading is this old
        tampered: 0.0 # the share of arriving frames in which an attacker flips a bit
        replayed: 0.0 # and that an attacker sends again
        selection:
          sampler: idox
          evaluations: 260
          refine: true # then move and swap hubs while that gains; false is the paper's method
          compare: [dox, gwo, dragonfly, sailfish-tunicate, random] # for the report, at equal evaluations
    encode:
      categories: ordinal
      scale: z-score
      deep:
        autoencoder: 8 # features from its code
        cnn: 16 # and from the supervised 1D-CNN's last hidden layer
        filters: 16
        epochs: 50
        batch_size: 32
        learning_rate: 0.01
    cluster:
      use: never
    select:
      use: always
      sampler: idox
      evaluations: 260
      proxy: neighbours # the five nearest score a mask; or logistic
      error: balanced
    augment:
      use: never
    reduce:
      use: never
    tune:
      sampler: idox
      population: 4
      trials: 12
      epochs: 30
      patience: 4
      compare: [bilstm]
      networks:
        bilstm:
          architecture: bilstm
          width: {low: 2, high: 255, log: true} # units in each direction
          learning_rate: 0.01
          batch_size: 64
    train:
      repeats: 2
      blend: []
      ablate: [select]
      threshold: prevalence
    evaluate:
      baselines: [knn, ann]
      resamples: 1000

  echo: # echocardiograms: the fifth paper's classifiers, and U-Nets that measure the ejection fraction (EF)
    prepare:
      scans:
        threshold: 50 # the outcome is an EF below this
        filter: wiener # or gaussian, median, kuan, mean, butterworth
        clusters: 3 # of fuzzy C-means
        backbone: timm/resnet18.a1_in1k # on Hugging Face, or a folder with its config.json and weights
        channels: [[frame, dark, bright], [frame], [dark, bright]] # the inputs that PRCNN's search picks from
    encode: {}
    cluster:
      use: never
    select:
      use: never
    augment:
      use: never
    reduce:
      use: never
    tune: # PRCNN's search; the paper's other networks train with the same settings
      sampler: gwo
      population: 4
      trials: 12
      epochs: 30
      patience: 6
      scans:
        units: [50, 100, 150, 200]
        repeats: 3 # seeds of each candidate
        dropout: 0.3
        learning_rate: 0.001
        batch_size: 16
    train:
      repeats: 2 # U-Nets that are averaged; each takes a core
      threshold: 0.5 # the risk from which the prediction is 1
      scans:
        size: 160 # pixels a side of a U-Net's input
        epochs: 50
        most_steps: 5500 # of four views each, however large the cohort
        learning_rate: 0.002
        final_share: 0.15 # further training on every patient, once the hold-out is scored
    evaluate:
      resamples: 1000
