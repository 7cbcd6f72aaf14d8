# Every kind of stage, tiny. It learns nothing.
tasks:
  car:
    collect: {tracks: 4, episodes_per_track: 4, decisions: 12}
    vision: &vision {latent: 8, widths: [8, 8, 16], steps: 20, batch: 8}
    memory: &memory {hidden: 16, head: [16], gaussians: 2, window: 8, steps: 20, batch: 4}
    rule: {width: 8, steps: 20, batch: 16}
    gather: &gather {starts: 8, warm_up: 2, co_observed: 40}
    translator: &translator {widths: [8], steps: 20, batch: 16}
    coupling: {widths: [8], steps: 20, batch: 16}
    controller: {hidden: [8]}
    dream: &dream {rollouts: 2, horizon: 8}
    evolution: &evolution {population: 4, generations: 3}
    gradient: &gradient {steps: 5}
    evaluation: {validation: 2, test: 2, video_frames: 25}
  doom:
    collect: {games: 2, lives: 4}
    vision: *vision
    memory: *memory
    gather: *gather
    translator: *translator
    dream: *dream
    evolution: *evolution
    gradient: *gradient
    evaluation: {validation: 2, test: 2, sweeps: [24]}
  doom_again: {like: doom}
rounds:
  doom_again: {policy: doom_clear, after: doom, exploration: 0.2}
agents:
  doom_again: {like: doom_clear, task: doom_again}
memory_replicas:
  doom_twin: {task: doom, source_agent: doom_clear, seed: 1}
groups:
  doom_twin: {like: doom_clear, members: [doom_twin]}
  doom_again: {like: doom_clear, task: doom_again, members: [doom_again]}
  car_trio:
    like: car_pair
    members: [car_clear, car_left, car_right]
    translator: {meta: &meta {rounds: 6, inner_steps: 2}}
policies:
  car_pair: {dream: {reward_cap: 3.1}}
  doom_twin: {like: doom_clear, group: doom_twin}
  doom_again: {like: doom_clear, group: doom_again}
real_env_policies:
  doom_stopped: {source_policy: doom_clear, method: stopping, episodes: 2}
temperature_sweeps:
  doom: {task: doom, policies: doom_stopped}
collectives:
  car:
    task: car
    together: {halves: car_pair}
    alone: {car_left: car_left, car_right: car_right}
few_shots:
  car_trio: {frames: [4, 16], translator: {meta: *meta}}
tables:
  doom: {stopped: doom_stopped, one round: doom_again}
delusions:
  twins: {task: doom, policies: "doom_[ct]*"}
team:
  network: {hidden: 8, message: 4, attention: 4, recurrent: 4, head: [8]}
  a3c: {epochs: 4, epoch_steps: 200, epochs_per_predator: 1, arenas: 4}
  evaluation: {validation: 2, test: 2}
arenas:
  toxic: {episode_steps: 50}
