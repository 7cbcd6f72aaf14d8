# The literal sizes of both papers, and of "World Models", from which the first takes V and M.
# It is for a GPU or a cluster. docs/method.md lists what still differs.
tasks:
  car:
    game: {action_repeat: 1, dashboard: false, controls: 3}
    collect: {tracks: 10000, episodes_per_track: 1, decisions: 1000, no_timeout_probability: 1}
    vision: &vision
      {network: world_models, latent: 32, widths: [32, 64, 128, 256], kl_weight: 1, free_nats: 16,
       dashboard_weight: 1, steps: 1000000, batch: 100, optimizer: adam, learning_rate: 0.0001,
       weight_decay: 0}
    memory: &memory
      {hidden: 256, head: [], gaussians: 5, window: 1000, state_carry_probability: 0, steps: 4000, batch: 100,
       optimizer: adam, learning_rate: 0.001, weight_decay: 0}
    rule:
      {network: rnn, window: 11, width: 256, layers: 2, dropout: 0.1, steps: 500000,
       batch: 100, optimizer: adam, learning_rate: 0.001, weight_decay: 0}
    gather: &gather {starts: 10000, spacing: null, warm_up: 0, co_observed: 100000}
    translator: &translator
      {widths: [1024, 512, 256, 128], dropout: 0.1, steps: 2500, batch: 10000, optimizer: adam,
       learning_rate: 0.001, weight_decay: 0, meta: {rounds: 1000, inner_steps: 10, outer_learning_rate: 0.5}}
    controller: {reads: zh, aggregator: sum, hidden: []}
    dream: &dream
      {hosting: turns, rollouts: 16, horizon: 1000, temperature: 1.7, reward_cap: null,
       cap_softness: 0, shortfall_penalty: 0, min_continue_probability: null}
    evolution: &evolution {population: 32, generations: 225, sigma: 0.1, whitening: null, averaged: 0}
  doom:
    game: {action_repeat: 1, rows: 120, gamma: 1, glare: null, blur: 0.3}
    collect: {games: 10000, lives: 1}
    vision: {<<: *vision, latent: 64, free_nats: 32}
    memory: {<<: *memory, hidden: 512}
    gather: *gather
    translator: *translator
    controller: {reads: zch, aggregator: sum, hidden: []}
    dream: {<<: *dream, horizon: 2100, temperature: 1.15}
    evolution: *evolution
    evaluation: {sweeps: [80, 96, 112, 128, 144]}
policies:
  car_clear: &evolved {learner: evolution}
  car_left: *evolved
  car_right: *evolved
  car_pair: {<<: *evolved, dream: {reward_cap: null}}
real_env_policies:
  car_clear_stopped: &stopped {source_policy: car_clear, method: stopping, episodes: 60}
  car_pair_stopped: {<<: *stopped, source_policy: car_pair}
tables:
  car:
    whole frame, stopped early: car_clear_stopped
    the pair, stopped early: car_pair_stopped
team:
  network: {shared: false, hidden: 255, message: 50, attention: 50, recurrent: 255, head: []}
  a3c:
    {workers: 32, arenas: 32, unroll: 1, learning_rate: 0.0005, anneal: 0, max_grad_norm: null,
     discount: 0.99, gae: 1, normalise: false, entropy: 0.01, value_weight: 0.5}
analyses:
  team_armi: {predators: []}
