# docs/params.md explains every key, and `codream check` validates this file.
# An agent, group or policy takes each section from its task; what it writes inside {} goes on top.

precision: auto

tasks:
  doom:
    game:
      name: take_cover
      action_repeat: 4
      rows: 20
      gamma: 2
      glare: 0.08
      blur: 2
    collect:
      seed: 0
      games: 800
      lives: 100
      longest_hold: 24
    vision:
      latent: 16
      network: patches
      widths: [32, 48, 192]
      kl_weight: 0.05
      free_nats: 0
      dashboard_weight: 1
      steps: 1500
      batch: 64
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 128
      head: [192]
      gaussians: 3
      window: 32
      carry: 0.7
      death_weight: 2
      steps: 7000
      batch: 32
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.03
    rule:
    gather:
      starts: 30000
      spacing: 8
      warm_up: 16
      co_observed: 100000
    translator:
      widths: [96, 96]
      dropout: 0
      meta:
      steps: 2000
      batch: 256
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
    controller:
      reads: zch
      aggregator: mean
      hidden: []
    dream:
      hosting: turns
      rollouts: 20
      decisions: 48
      temperature: 1.5
      reward_cap:
      cap_softness: 0
      caution: 0
      least_alive: 0.05
    evolution:
      population: 96
      generations: 220
      sigma: 0.5
      whitening: 0.5
      averaged: 0.4
    gradient:
      steps: 400
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 100
      test: 100
      sweeps: [20, 22, 24, 26, 28, 30, 32, 36]
      misled: true
      pictures: 120

# Each task's rollouts come from random play, from a trained policy's round, or from a recording.
  round_1:
    game:
      name: take_cover
      action_repeat: 4
      rows: 20
      gamma: 2
      glare: 0.08
      blur: 2
    collect:
      seed: 0
      games: 1100
      lives: 1
      longest_hold: 24
    vision:
      latent: 16
      network: patches
      widths: [32, 48, 192]
      kl_weight: 0.05
      free_nats: 0
      dashboard_weight: 1
      steps: 1500
      batch: 64
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 128
      head: [192]
      gaussians: 3
      window: 32
      carry: 0.7
      death_weight: 2
      steps: 10000
      batch: 32
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.03
    rule:
    gather:
      starts: 20000
      spacing: 8
      warm_up: 16
      co_observed: 100000
    translator:
      widths: [96, 96]
      dropout: 0
      meta:
      steps: 2000
      batch: 256
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
    controller:
      reads: zch
      aggregator: mean
      hidden: []
    dream:
      hosting: turns
      rollouts: 32
      decisions: 48
      temperature: 1.5
      reward_cap:
      cap_softness: 0
      caution: 0
      least_alive: 0.05
    evolution:
      population: 96
      generations: 220
      sigma: 0.5
      whitening: 0.5
      averaged: 0.4
    gradient:
      steps: 400
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 100
      test: 100
      sweeps: [20, 22, 24, 26, 28, 30, 32, 36]
      misled: true
      pictures: 120

# Each task's rollouts come from random play, from a trained policy's round, or from a recording.
  round_2:
    game:
      name: take_cover
      action_repeat: 4
      rows: 20
      gamma: 2
      glare: 0.08
      blur: 2
    collect:
      seed: 0
      games: 1100
      lives: 1
      longest_hold: 24
    vision:
      latent: 16
      network: patches
      widths: [32, 48, 192]
      kl_weight: 0.05
      free_nats: 0
      dashboard_weight: 1
      steps: 1500
      batch: 64
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 128
      head: [192]
      gaussians: 3
      window: 32
      carry: 0.7
      death_weight: 2
      steps: 13000
      batch: 32
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.03
    rule:
    gather:
      starts: 20000
      spacing: 8
      warm_up: 16
      co_observed: 100000
    translator:
      widths: [96, 96]
      dropout: 0
      meta:
      steps: 2000
      batch: 256
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
    controller:
      reads: zch
      aggregator: mean
      hidden: []
    dream:
      hosting: turns
      rollouts: 32
      decisions: 48
      temperature: 1.5
      reward_cap:
      cap_softness: 0
      caution: 0
      least_alive: 0.05
    evolution:
      population: 96
      generations: 220
      sigma: 0.5
      whitening: 0.5
      averaged: 0.4
    gradient:
      steps: 400
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 100
      test: 100
      sweeps: [20, 22, 24, 26, 28, 30, 32, 36]
      misled: true
      pictures: 120

# Each task's rollouts come from random play, from a trained policy's round, or from a recording.
random_play:
- doom
rounds:
  round_1:
    policy: doom_clear
    after: doom
    exploration: 0.1
  round_2:
    policy: round_1_0
    after: round_1
    exploration: 0.1
recordings: {}

agents:
  doom_clear:
    task: doom
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  round_1:
    task: round_1
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  round_2:
    task: round_2
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  left_0:
    task: doom
    seed: 0
    bias:
      kind: occlusion
      window:
        left: 0
        top: 0
        width: 32
        height: 64
    vision: {}
    memory: {}
    rule: {}
  right_0:
    task: doom
    seed: 1
    bias:
      kind: occlusion
      window:
        left: 32
        top: 0
        width: 32
        height: 64
    vision: {}
    memory: {}
    rule: {}

twins:
  left_1:
    task: doom
    of: left_0
    seed: 1
  left_2:
    task: doom
    of: left_0
    seed: 2
  left_3:
    task: doom
    of: left_0
    seed: 3
  left_4:
    task: doom
    of: left_0
    seed: 4
  left_5:
    task: doom
    of: left_0
    seed: 5
  left_6:
    task: doom
    of: left_0
    seed: 6
  left_7:
    task: doom
    of: left_0
    seed: 7

groups:
  doom_clear: {task: doom, members: [doom_clear], gather: {}, translator: {}}
  round_1: {task: round_1, members: [round_1], gather: {}, translator: {}}
  round_2: {task: round_2, members: [round_2], gather: {}, translator: {}}
  left_0: {task: doom, members: [left_0], gather: {}, translator: {}}
  left_1: {task: doom, members: [left_1], gather: {}, translator: {}}
  left_2: {task: doom, members: [left_2], gather: {}, translator: {}}
  left_3: {task: doom, members: [left_3], gather: {}, translator: {}}
  left_4: {task: doom, members: [left_4], gather: {}, translator: {}}
  left_5: {task: doom, members: [left_5], gather: {}, translator: {}}
  left_6: {task: doom, members: [left_6], gather: {}, translator: {}}
  left_7: {task: doom, members: [left_7], gather: {}, translator: {}}
  right_0: {task: doom, members: [right_0], gather: {}, translator: {}}
  pair: {task: doom, members: [left_0, right_0], gather: {}, translator: {}}

policies:
  doom_clear: {task: doom, group: doom_clear, seed: 0, learner: evolution, controller: {}, dream: {},
    search: {}}
  doom_clear_1:
    task: doom
    group: doom_clear
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 1
  doom_clear_2:
    task: doom
    group: doom_clear
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 2
  round_1_0:
    task: round_1
    group: round_1
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 0
  round_1_1:
    task: round_1
    group: round_1
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 1
  round_1_2:
    task: round_1
    group: round_1
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 2
  round_2_0:
    task: round_2
    group: round_2
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 0
  round_2_1:
    task: round_2
    group: round_2
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 1
  round_2_2:
    task: round_2
    group: round_2
    learner: evolution
    controller: {}
    dream: {}
    search: {}
    seed: 2
  left_0_0:
    task: doom
    group: left_0
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_0_1:
    task: doom
    group: left_0
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_1_0:
    task: doom
    group: left_1
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_1_1:
    task: doom
    group: left_1
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_2_0:
    task: doom
    group: left_2
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_2_1:
    task: doom
    group: left_2
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_3_0:
    task: doom
    group: left_3
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_3_1:
    task: doom
    group: left_3
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_4_0:
    task: doom
    group: left_4
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_4_1:
    task: doom
    group: left_4
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_5_0:
    task: doom
    group: left_5
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_5_1:
    task: doom
    group: left_5
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_6_0:
    task: doom
    group: left_6
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_6_1:
    task: doom
    group: left_6
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  left_7_0:
    task: doom
    group: left_7
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  left_7_1:
    task: doom
    group: left_7
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  right_0_0:
    task: doom
    group: right_0
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  right_0_1:
    task: doom
    group: right_0
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  right_0_2:
    task: doom
    group: right_0
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 2
  pair_0:
    task: doom
    group: pair
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 0
  pair_1:
    task: doom
    group: pair
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 1
  pair_2:
    task: doom
    group: pair
    learner: evolution
    controller: {}
    dream:
      temperature: 1.15
    search:
      population: 48
      generations: 120
    seed: 2

# Policies that take real steps while they learn.
refereed: {}

tables:
  doom:
    whole frame: doom_clear*
    whole frame, one on-policy round: round_1_*
    whole frame, two on-policy rounds: round_2_*
    left half: left_0_*
    right half: right_0_*
    the pair: pair_*
delusions:
  left:
    task: doom
    policies: left_*
traces: {}
collectives: {}
few_shots: {}

# A team takes `network` and `a3c` from here, and an analysis takes `probes`.
team:
  network:
    method: armi
    shared: true
    hidden: 64
    message: 16
    attention: 16
    recurrent: 16
    head: [64]
  a3c:
    epochs: 40
    epoch_steps: 100000
    first_predators: 2
    epochs_per_predator: 8
    workers: 1
    arenas: 100
    unroll: 5
    learning_rate: 0.003
    anneal: 0.5
    largest_gradient: 1
    discount: 0.94
    gae: 0.6
    normalise: true
    entropy: 0.06
    value_weight: 2
  evaluation:
    validation: 20
    test: 100
  probes:
    noise: [0.5, 1, 2]
    dropped: [0.25, 0.5, 0.9]
    predators: [10, 20]

arenas: {}

teams: {}

analyses: {}

portraits: {}

comparisons: {}
