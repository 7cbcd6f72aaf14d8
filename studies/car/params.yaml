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
      tracks: 1000
      episodes_per_track: 16
      decisions: 40
      start_offset: 5
      start_turn: 0.2
      start_speed: 85
      off_road_patience: 6
      off_road_share: 0.1
    vision:
      latent: 24
      network: patches
      widths: [48, 64, 192]
      kl_weight: 0.08
      free_nats: 0
      dashboard_weight: 8
      steps: 3000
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
      death_weight:
      steps: 7000
      batch: 32
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.01
    rule:
      network: mlp
      window: 3
      width: 64
      layers: 2
      dropout: 0
      endings: false
      steps: 4000
      batch: 256
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    gather:
      starts: 16000
      spacing:
      warm_up: 1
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
      widths:
      - 192
      steps: 1200
      batch: 256
      optimizer: soap
      learning_rate: 0.003
      weight_decay: 0.03
    controller:
      reads: zh
      aggregator: vote
      hidden: [64]
    dream:
      hosting: apart
      rollouts: 128
      decisions: 24
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      caution: 0.5
      least_alive:
    evolution:
      population: 32
      generations: 150
      sigma: 0.03
      whitening:
      averaged: 0.4
    gradient:
      steps: 300
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 20  # the first 20 tracks have few hairpins
      test: 100
      sweeps: []
      misled: false
      pictures: 1
  round:
    game:
      name: car_racing
      action_repeat: 4
      dashboard: true
      controls: 2
    collect:
      seed: 0
      tracks: 150
      episodes_per_track: 16
      decisions: 40
      start_offset: 5
      start_turn: 0.2
      start_speed: 85
      off_road_patience: 6
      off_road_share: 0.1
    vision:
      latent: 24
      network: patches
      widths: [48, 64, 192]
      kl_weight: 0.08
      free_nats: 0
      dashboard_weight: 8
      steps: 3000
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
      death_weight:
      steps: 7000
      batch: 32
      optimizer: soap
      learning_rate: 0.016
      weight_decay: 0.01
    rule:
      network: mlp
      window: 3
      width: 64
      layers: 2
      dropout: 0
      endings: false
      steps: 4000
      batch: 256
      optimizer: soap
      learning_rate: 0.005
      weight_decay: 0.01
    gather:
      starts: 16000
      spacing:
      warm_up: 1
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
      widths:
      - 192
      steps: 1200
      batch: 256
      optimizer: soap
      learning_rate: 0.003
      weight_decay: 0.03
    controller:
      reads: zh
      aggregator: vote
      hidden: [64]
    dream:
      hosting: apart
      rollouts: 128
      decisions: 24
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      caution: 0.5
      least_alive:
    evolution:
      population: 32
      generations: 150
      sigma: 0.03
      whitening:
      averaged: 0.4
    gradient:
      steps: 300
      learning_rate: 0.01
      weight_decay: 0.1
      reach: 0.92
      restraint: 0.03
    evaluation:
      validation: 20  # the first 20 tracks have few hairpins
      test: 100
      sweeps: []
      misled: false
      pictures: 1
random_play:
- car
rounds:
  round:
    policy: clear_0
    after: car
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
  strip:
    task: car
    seed: 3
    bias:
      kind: occlusion
      window: {left: 0, top: 0, width: 40, height: 64}
    vision: {}
    memory: {}
    rule: {}
  near_left:
    task: car
    seed: 4
    bias:
      kind: magnification
      window: {left: 8, top: 24, width: 32, height: 32}
    vision: {}
    memory: {}
    rule: {}
  near_middle:
    task: car
    seed: 5
    bias:
      kind: magnification
      window: {left: 16, top: 24, width: 32, height: 32}
    vision: {}
    memory: {}
    rule: {}
  near_right:
    task: car
    seed: 6
    bias:
      kind: magnification
      window: {left: 24, top: 24, width: 32, height: 32}
    vision: {}
    memory: {}
    rule: {}
  wide:
    task: car
    seed: 7
    bias:
      kind: magnification
      window: {left: 12, top: 16, width: 40, height: 40}
    vision: {}
    memory: {}
    rule: {}
  late:
    task: car
    seed: 8
    bias:
      kind: none
      delay: 2
    vision: {}
    memory: {}
    rule: {}
  choppy:
    task: car
    seed: 9
    bias:
      kind: none
      every: 4
    vision: {}
    memory: {}
    rule: {}
  round:
    task: round
    seed: 0
    bias:
      kind: none
    vision: {}
    memory: {}
    rule: {}

twins:
  twin:
    task: car
    of: car_left
    seed: 10

groups:
  car_clear: {task: car, members: [car_clear], gather: {}, translator: {}}
  car_left: {task: car, members: [car_left], gather: {}, translator: {}}
  car_right: {task: car, members: [car_right], gather: {}, translator: {}}
  car_pair: {task: car, members: [car_left, car_right], gather: {}, translator: {}}
  twin: {task: car, members: [twin], gather: {}, translator: {}}
  strip: {task: car, members: [strip], gather: {}, translator: {}}
  near_left: {task: car, members: [near_left], gather: {}, translator: {}}
  near_middle: {task: car, members: [near_middle], gather: {}, translator: {}}
  near_right: {task: car, members: [near_right], gather: {}, translator: {}}
  wide: {task: car, members: [wide], gather: {}, translator: {}}
  late: {task: car, members: [late], gather: {}, translator: {}}
  choppy: {task: car, members: [choppy], gather: {}, translator: {}}
  round: {task: round, members: [round], gather: {}, translator: {}}
  windows: {task: car, members: [near_left, near_right], gather: {}, translator: {}}
  trio: {task: car, members: [near_left, near_middle, near_right], gather: {}, translator: {}}
  four: {task: car, members: [car_left, car_right, near_left, near_right], gather: {}, translator: {}}
  strips: {task: car, members: [car_left, strip], gather: {}, translator: {}}
  squares: {task: car, members: [near_middle, wide], gather: {}, translator: {}}
  times: {task: car, members: [late, choppy], gather: {}, translator: {}}
  twins: {task: car, members: [car_left, twin], gather: {}, translator: {}}
  meta: {task: car, members: [car_left, car_right], gather: {co_observed: 2000}, translator: {steps: 
        100, batch: 64, optimizer: adam, meta: {rounds: 400, inner_steps: 20, pull: 0.5}}}

policies:
  clear_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_clear
    seed: 0
  clear_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_clear
    seed: 1
  clear_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_clear
    seed: 2
  left_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_left
    seed: 0
  left_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_left
    seed: 1
  left_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_left
    seed: 2
  right_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_right
    seed: 0
  right_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_right
    seed: 1
  right_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: car_right
    seed: 2
  strip_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: strip
    seed: 0
  strip_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: strip
    seed: 1
  strip_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: strip
    seed: 2
  near_left_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_left
    seed: 0
  near_left_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_left
    seed: 1
  near_left_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_left
    seed: 2
  near_middle_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_middle
    seed: 0
  near_middle_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_middle
    seed: 1
  near_middle_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_middle
    seed: 2
  near_right_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_right
    seed: 0
  near_right_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_right
    seed: 1
  near_right_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: near_right
    seed: 2
  wide_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: wide
    seed: 0
  wide_1:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: wide
    seed: 1
  wide_2:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: wide
    seed: 2
  halves_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: car_pair
    seed: 0
  halves_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: car_pair
    seed: 1
  halves_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: car_pair
    seed: 2
  windows_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: windows
    seed: 0
  windows_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: windows
    seed: 1
  windows_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: windows
    seed: 2
  trio_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: trio
    seed: 0
  trio_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: trio
    seed: 1
  trio_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: trio
    seed: 2
  four_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: four
    seed: 0
  four_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: four
    seed: 1
  four_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: four
    seed: 2
  strips_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: strips
    seed: 0
  strips_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: strips
    seed: 1
  strips_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: strips
    seed: 2
  squares_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: squares
    seed: 0
  squares_1:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: squares
    seed: 1
  squares_2:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: squares
    seed: 2
  late_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: late
    seed: 0
  choppy_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: choppy
    seed: 0
  twin_0:
    task: car
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: twin
    seed: 0
  round_0:
    task: round
    learner: gradient
    controller: {}
    dream: {}
    search: {}
    group: round
    seed: 0
  together_0:
    task: car
    learner: gradient
    controller:
      aggregator: aligned
    dream:
      hosting: together
    search: {}
    group: car_pair
    seed: 0
  times_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: times
    seed: 0
  twins_0:
    task: car
    learner: gradient
    controller: {}
    dream:
      reward_cap: 3.5
    search: {}
    group: twins
    seed: 0
  turns_0:
    task: car
    learner: gradient
    controller:
      aggregator: aligned
    dream:
      reward_cap: 3.5
      hosting: turns
    search: {}
    group: car_pair
    seed: 0
  paper_left_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_left
    seed: 0
  paper_left_1:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_left
    seed: 1
  paper_left_2:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_left
    seed: 2
  paper_right_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_right
    seed: 0
  paper_right_1:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_right
    seed: 1
  paper_right_2:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_right
    seed: 2
  paper_halves_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 0
  paper_halves_1:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 1
  paper_halves_2:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 2
  paper_clear_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_clear
    seed: 0
  paper_joint_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: alone
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 0
  paper_meta_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: meta
    seed: 0
  paper_mean_0:
    task: car
    learner: evolution
    controller:
      aggregator: mean
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 0
  paper_aligned_0:
    task: car
    learner: evolution
    controller:
      aggregator: aligned
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
    search: {}
    group: car_pair
    seed: 0
  t04_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
      temperature: 0.4
    search: {}
    group: car_clear
    seed: 0
  t12_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
      temperature: 1.2
    search: {}
    group: car_clear
    seed: 0
  t17_0:
    task: car
    learner: evolution
    controller:
      aggregator: sum
      hidden: []
    dream:
      hosting: turns
      rollouts: 96
      reward_cap: 3.4
      cap_softness: 0
      caution: 0
      temperature: 1.7
    search: {}
    group: car_clear
    seed: 0

# Policies that take real steps while they learn.
refereed:
  real:
    task: car
    of: paper_clear_0
    way: evolution
    episodes: 1
    search:
      generations: 60
  stopped_t08:
    task: car
    of: paper_clear_0
    way: stopping
    episodes: 20
    search: {}
  stopped_t04:
    task: car
    of: t04_0
    way: stopping
    episodes: 20
    search: {}
  stopped_t12:
    task: car
    of: t12_0
    way: stopping
    episodes: 20
    search: {}
  stopped_t17:
    task: car
    of: t17_0
    way: stopping
    episodes: 20
    search: {}

tables:
  car:
    whole frame: clear_?
    the pair: halves_?
    whole frame, 2 decisions late: late_?
    whole frame, one in 4: choppy_?
    whole frame, one on-policy round: round_?
    CMA-ES in the dream: paper_clear_?
    CMA-ES in the dream, stopped early: stopped_t08
    CMA-ES in the real environment: real
    CMA-ES at temperature 0.4: t04_0
    CMA-ES at temperature 1.2: t12_0
    CMA-ES at temperature 1.7: t17_0
delusions: {}
traces:
  temperature:
    task: car
    policies: stopped_*
collectives:
  default:
    task: car
    together:
      two halves: halves_?
      two windows: windows_?
      three windows: trio_?
      two halves and two windows: four_?
      a half inside a strip: strips_?
      a window inside a wider one: squares_?
      late and dropped frames: times_?
      the same half twice: twins_?
    alone:
      car_left: left_?
      car_right: right_?
      strip: strip_?
      near_left: near_left_?
      near_middle: near_middle_?
      near_right: near_right_?
      wide: wide_?
      late: late_?
      choppy: choppy_?
      twin: twin_?
  gradient:
    task: car
    together:
      apart, with a vote: halves_?
      in turns, with the aligned sum: turns_?
      together, with the aligned sum: together_?
    alone:
      car_left: left_?
      car_right: right_?
  paper:
    task: car
    together:
      Algorithm 1: paper_halves_?
      Joint, without T and A: paper_joint_?
      meta-learned T: paper_meta_?
      A is the mean: paper_mean_?
      A is the aligned sum: paper_aligned_?
    alone:
      car_left: paper_left_?
      car_right: paper_right_?
few_shots:
  four:
    task: car
    frames:
    - 10
    - 30
    - 100
    - 300
    - 1000
    - 10000
    translator:
      steps: 100
      batch: 64
      optimizer: adam
      meta:
        rounds: 400
        inner_steps: 20
        pull: 0.5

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
