# This file says only what differs from the defaults; `codream check` validates it.
random_play: [car, doom]

tasks:
  car:
    game: {name: car_racing}
    vision:
      latent: 24
      widths: [48, 64, 192]
      kl_weight: 0.08
      dashboard_weight: 8
      steps: 3000
    memory: {death_weight: null, weight_decay: 0.01}
    rule: {endings: false}
    gather: {starts: 16000, spacing: null, warm_up: 1, co_observed: 100000}
    controller: {hidden: [64]}
    dream:
      rollouts: 128
      horizon: 24
      temperature: 0.8
      reward_cap: 3.1
      cap_softness: 0.5
      shortfall_penalty: 0.5
      min_continue_probability: null
    evolution: {generations: 150, sigma: 0.03, whitening: null}
    evaluation:
      validation: 60  # the first 20 tracks have few hairpins
  doom:
    game: {name: take_cover}
    rule: null
    gather: {starts: 30000, spacing: 8, warm_up: 16, co_observed: 100000}
    controller: {reads: zch, aggregator: mean}
    dream: {hosting: turns, rollouts: 20, horizon: 48, temperature: 1.5}
    evolution: {population: 96, generations: 220}
    gradient: {steps: 400}
    evaluation:
      validation: 100
      sweeps: [20, 22, 24, 26, 28, 30, 32, 36]

agents:
  car_clear: {task: car}
  car_left:
    task: car
    seed: 1
    bias:
      kind: occlusion
      window: {left: 0, top: 0, width: 32, height: 64}
  car_right:
    task: car
    seed: 2
    bias:
      kind: occlusion
      window: {left: 32, top: 0, width: 32, height: 64}
  doom_clear: {task: doom}

groups:
  car_clear: {task: car, members: [car_clear]}
  car_left: {task: car, members: [car_left]}
  car_right: {task: car, members: [car_right]}
  car_pair: {task: car, members: [car_left, car_right]}
  doom_clear: {task: doom, members: [doom_clear]}

policies:
  car_clear: {group: car_clear, seed: 0, learner: gradient}
  car_left: {group: car_left, seed: 0, learner: gradient}
  car_right: {group: car_right, seed: 0, learner: gradient}
  car_pair:
    group: car_pair
    seed: 0
    learner: gradient
    dream: {reward_cap: 3.5}  # an ensemble stays on the track at a higher speed than an individual
  doom_clear: {group: doom_clear, seed: 0, learner: evolution}

tables:
  car:
    whole frame: car_clear
    left half: car_left
    right half: car_right
    the pair: car_pair
  doom:
    whole frame: doom_clear

team:
  probes:
    predators: [10, 20]

arenas:
  toxic: {predators: 5, prey: 20, toxins: 10}

teams:
  team_armi:
    arena: toxic
    network: {method: armi}
  team_il:
    arena: toxic
    network: {method: il}

analyses:
  team_armi: {noise: [1], dropped: [0.5], predators: [10]}

team_figures:
  team_armi: {baseline: team_il}

comparisons:
  teams:
    IL: team_il
    ARMI: team_armi
