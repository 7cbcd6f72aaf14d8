# docs/params.md explains every key, and `codream check` validates this file.
# An agent, group or policy takes each section from its task; what it writes inside {} goes on top.

precision: auto

tasks:
  car:
    game:
      name: car_racing
      action_repeat: 4
      dashboard: true
      controls: 2
    collect:
      seed: 0
      tracks: 4
      episodes_per_track: 4
      decisions: 12
      start_offset: 5
      start_turn: 0.2
      start_speed: 85
      off_road_patience: 6
      off_road_share: 0.1
    vision:
      latent: 8
      network: patches
      widths:
      - 8
      - 8
      - 16
      kl_weight: 0.08
      free_nats: 0
      dashboard_weight: 8
      steps: 20
      batch: 8
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 16
      head:
      - 16
      gaussians: 2
      window: 8
      carry: 0.7
      death_weight:
      steps: 20
      batch: 4
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.01
    rule:
      network: mlp
      window: 3
      width: 8
      layers: 2
      dropout: 0
      endings: false
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    gather:
      starts: 8
      spacing:
      warm_up: 2
      co_observed: 40
    translator:
      widths:
      - 8
      dropout: 0
      meta:
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
      widths:
      - 8
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.003
      weight_decay: 0.03
    controller:
      reads: zh
      aggregator: vote
      hidden:
      - 8
    dream:
      hosting: apart
      rollouts: 2
      decisions: 8
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      caution: 0.5
      least_alive:
    evolution:
      population: 4
      generations: 3
      sigma: 0.03
      whitening:
      averaged: 0.4
    gradient:
      steps: 5
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 2   # the first 20 tracks have few hairpins
      test: 2
      sweeps: []
      misled: true
      pictures: 25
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
      games: 2
      lives: 4
      longest_hold: 24
    vision:
      latent: 8
      network: patches
      widths:
      - 8
      - 8
      - 16
      kl_weight: 0.05
      free_nats: 0
      dashboard_weight: 1
      steps: 20
      batch: 8
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 16
      head:
      - 16
      gaussians: 2
      window: 8
      carry: 0.7
      death_weight: 2
      steps: 20
      batch: 4
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.03
    rule:
    gather:
      starts: 8
      spacing: 8
      warm_up: 2
      co_observed: 40
    translator:
      widths:
      - 8
      dropout: 0
      meta:
      steps: 20
      batch: 16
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
      rollouts: 2
      decisions: 8
      temperature: 1.5
      reward_cap:
      cap_softness: 0
      caution: 0
      least_alive: 0.05
    evolution:
      population: 4
      generations: 3
      sigma: 0.5
      whitening: 0.5
      averaged: 0.4
    gradient:
      steps: 5
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 2
      test: 2
      sweeps:
      - 24
      misled: true
      pictures: 120

# Each task's rollouts come from random play, from a trained policy's round, or from a recording.
  doom_again:
    game:
      name: take_cover
      action_repeat: 4
      rows: 20
      gamma: 2
      glare: 0.08
      blur: 2
    collect:
      seed: 0
      games: 2
      lives: 4
      longest_hold: 24
    vision:
      latent: 8
      network: patches
      widths:
      - 8
      - 8
      - 16
      kl_weight: 0.05
      free_nats: 0
      dashboard_weight: 1
      steps: 20
      batch: 8
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 16
      head:
      - 16
      gaussians: 2
      window: 8
      carry: 0.7
      death_weight: 2
      steps: 20
      batch: 4
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.03
    rule:
    gather:
      starts: 8
      spacing: 8
      warm_up: 2
      co_observed: 40
    translator:
      widths:
      - 8
      dropout: 0
      meta:
      steps: 20
      batch: 16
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
      rollouts: 2
      decisions: 8
      temperature: 1.5
      reward_cap:
      cap_softness: 0
      caution: 0
      least_alive: 0.05
    evolution:
      population: 4
      generations: 3
      sigma: 0.5
      whitening: 0.5
      averaged: 0.4
    gradient:
      steps: 5
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 2
      test: 2
      sweeps:
      - 24
      misled: true
      pictures: 120

# Each task's rollouts come from random play, from a trained policy's round, or from a recording.
  pole:
    game:
      name: gymnasium
      environment: CartPole-v1
      arguments: {}
      action_repeat: 1
      step_limit: 50
      crop:
        left: 16
        top: 24
        width: 32
        height: 28
    collect:
      seed: 0
      rollouts: 6
      decisions: 12
      longest_hold: 2
    vision:
      latent: 8
      network: patches
      widths:
      - 8
      - 8
      - 16
      kl_weight: 0.08
      free_nats: 0
      dashboard_weight: 8
      steps: 20
      batch: 8
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 16
      head:
      - 16
      gaussians: 2
      window: 8
      carry: 0.7
      death_weight: 1
      steps: 20
      batch: 4
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.01
    rule:
      network: mlp
      window: 3
      width: 8
      layers: 2
      dropout: 0
      endings: true
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    gather:
      starts: 8
      spacing:
      warm_up: 2
      co_observed: 40
    translator:
      widths:
      - 8
      dropout: 0
      meta:
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
    controller:
      reads: zh
      aggregator: vote
      hidden:
      - 8
    dream:
      hosting: apart
      rollouts: 2
      decisions: 8
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      caution: 0.5
      least_alive: 0.05
    evolution:
      population: 4
      generations: 3
      sigma: 0.03
      whitening:
      averaged: 0.4
    gradient:
      steps: 5
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 2
      test: 2
      sweeps: []
      misled: true
      pictures: 25
  pendulum:
    game:
      name: gymnasium
      environment: Pendulum-v1
      arguments:
        g: 9.81
      action_repeat: 2
      step_limit: 30
      crop:
    collect:
      seed: 0
      rollouts: 6
      decisions: 12
      longest_hold: 2
    vision:
      latent: 8
      network: patches
      widths:
      - 8
      - 8
      - 16
      kl_weight: 0.08
      free_nats: 0
      dashboard_weight: 8
      steps: 20
      batch: 8
      optimizer: soap
      learning_rate: 0.012
      weight_decay: 0.01
    memory:
      hidden: 16
      head:
      - 16
      gaussians: 2
      window: 8
      carry: 0.7
      death_weight: 1
      steps: 20
      batch: 4
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.01
    rule:
      network: mlp
      window: 3
      width: 8
      layers: 2
      dropout: 0
      endings: true
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    gather:
      starts: 8
      spacing:
      warm_up: 2
      co_observed: 40
    translator:
      widths:
      - 8
      dropout: 0
      meta:
      steps: 20
      batch: 16
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    chorus:
    controller:
      reads: zh
      aggregator: vote
      hidden:
      - 8
    dream:
      hosting: apart
      rollouts: 2
      decisions: 8
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      caution: 0.5
      least_alive: 0.05
    evolution:
      population: 4
      generations: 3
      sigma: 0.03
      whitening:
      averaged: 0.4
    gradient:
      steps: 5
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 2
      test: 2
      sweeps: []
      misled: true
      pictures: 25
random_play: [car, doom, pole, pendulum]
rounds:
  doom_again:
    policy: doom_clear
    after: doom
    exploration: 0.2
recordings: {}

agents:
  car_clear:
    task: car
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  car_left:
    task: car
    seed: 1
    bias:
      kind: occlusion
      window: {left: 0, top: 0, width: 32, height: 64}
    vision: {}
    memory: {}
    rule: {}
  car_right:
    task: car
    seed: 2
    bias:
      kind: occlusion
      window: {left: 32, top: 0, width: 32, height: 64}
    vision: {}
    memory: {}
    rule: {}
  doom_clear:
    task: doom
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  doom_again:
    task: doom_again
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  pole:
    task: pole
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  pendulum:
    task: pendulum
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}
  grey:
    task: pendulum
    seed: 1
    bias:
      kind: ColourBlind
      delay: 1
    vision: {}
    memory: {}
    rule: {}

twins:
  doom_twin:
    task: doom
    of: doom_clear
    seed: 1

groups:
  car_clear: {task: car, members: [car_clear], gather: {}, translator: {}}
  car_left: {task: car, members: [car_left], gather: {}, translator: {}}
  car_right: {task: car, members: [car_right], gather: {}, translator: {}}
  car_pair: {task: car, members: [car_left, car_right], gather: {}, translator: {}}
  doom_clear: {task: doom, members: [doom_clear], gather: {}, translator: {}}
  doom_twin: {task: doom, members: [doom_twin], gather: {}, translator: {}}
  doom_again: {task: doom_again, members: [doom_again], gather: {}, translator: {}}
  car_trio: {task: car, members: [car_clear, car_left, car_right], gather: {}, translator: {meta: {
          rounds: 6, inner_steps: 2, pull: 0.5}}}
  pole:
    task: pole
    members:
    - pole
    gather: {}
    translator: {}
  pendulum:
    task: pendulum
    members:
    - pendulum
    - grey
    gather:
      co_observed: 30
    translator: {}

policies:
  car_clear: {task: car, group: car_clear, seed: 0, learner: gradient, controller: {}, dream: {}, 
      search: {}}
  car_left: {task: car, group: car_left, seed: 0, learner: gradient, controller: {}, dream: {}, 
      search: {}}
  car_right: {task: car, group: car_right, seed: 0, learner: gradient, controller: {}, dream: {}, 
      search: {}}
  car_pair:
    task: car
    group: car_pair
    seed: 0
    learner: gradient
    controller: {}
    dream: {reward_cap: 3.1}  # a vote can afford a higher pace than an individual
    search: {}
  doom_clear: {task: doom, group: doom_clear, seed: 0, learner: evolution, controller: {}, dream: {},
    search: {}}
  doom_twin: {task: doom, group: doom_twin, seed: 0, learner: evolution, controller: {}, dream: {}, 
      search: {}}
  doom_again: {task: doom_again, group: doom_again, seed: 0, learner: evolution, controller: {}, 
      dream: {}, search: {}}
  pole:
    task: pole
    group: pole
    seed: 0
    learner: gradient
    controller: {}
    dream: {}
    search:
      learning_rate: 0.1
  pendulum:
    task: pendulum
    group: pendulum
    seed: 0
    learner: gradient
    controller:
      aggregator: Largest
    dream:
      hosting: turns
    search:
      learning_rate: 0.1

# Policies that take real steps while they learn.
refereed:
  doom_stopped:
    task: doom
    of: doom_clear
    way: stopping
    episodes: 2
    search: {}

tables:
  car:
    whole frame: car_clear
    left half: car_left
    right half: car_right
    the pair: car_pair
  doom:
    whole frame: doom_clear

    stopped: doom_stopped
    one round: doom_again
delusions:
  twins:
    task: doom
    policies: doom_[ct]*
traces:
  doom:
    task: doom
    policies: doom_stopped
collectives:
  car:
    task: car
    together:
      halves: car_pair
    alone:
      car_left: car_left
      car_right: car_right
few_shots:
  car_trio:
    task: car
    frames:
    - 4
    - 16
    translator:
      meta:
        rounds: 6
        inner_steps: 2
        pull: 0.5

# A team takes `network` and `a3c` from here, and an analysis takes `probes`.
team:
  network:
    method: armi
    shared: true
    hidden: 8
    message: 4
    attention: 4
    recurrent: 4
    head:
    - 8
  a3c:
    epochs: 4
    epoch_steps: 200
    first_predators: 2
    epochs_per_predator: 1
    workers: 1
    arenas: 4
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
    validation: 2
    test: 2
  probes:
    noise: [0.5, 1, 2]
    dropped: [0.25, 0.5, 0.9]
    predators: [10, 20]

arenas:
  toxic: {predators: 5, prey: 20, toxins: 10, split_senses: false, episode_steps: 50}
  spread:
    environment: mpe2.simple_spread_v4:parallel_env
    arguments:
      N: 3
    episode_steps: 25

teams:
  team_armi: {arena: toxic, seed: 0, network: {method: armi}, a3c: {}}
  team_il: {arena: toxic, seed: 0, network: {method: il}, a3c: {}}
  team_spread:
    arena: spread
    seed: 0
    network:
      method: Loudest
    a3c: {}

analyses:
  team_armi: {noise: [1], dropped: [0.5], predators: [10]}

portraits:
  team_armi: {beside: team_il}

comparisons:
  teams:
    IL: team_il
    ARMI: team_armi
