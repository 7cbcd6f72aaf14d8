# "Delusional agents" of "Emergence of Collective Policies inside Simulations with Biased
# Representations", a collective of two half-sighted agents, and two on-policy rounds.
keep:
  tasks: [doom]
  agents: [doom_clear]
  groups: [doom_clear]
  policies: [doom_clear]

random_play: [doom]
tasks:
  # With one life, a round's dreams start at the states that determine a real episode's score.
  round_1:
    like: doom
    collect: {games: 1100, lives: 1}
    memory: {steps: 10000}
    gather: {starts: 20000}
    dream: {rollouts: 32}
  round_2:
    like: round_1
    memory: {steps: 13000}
rounds:
  round_1: {policy: doom_clear, after: doom, exploration: 0.1}
  round_2: {policy: round_1_0, after: round_1, exploration: 0.1}

agents:
  round_1: {like: doom_clear, task: round_1}
  round_2: {like: doom_clear, task: round_2}
  left_0:
    like: doom_clear
    bias: {kind: occlusion, window: {left: 0, top: 0, width: 32, height: 64}}
  right_0:
    like: left_0
    seed: 1
    bias: {window: {left: 32}}
groups:
  round_1: {like: doom_clear, task: round_1, members: [round_1]}
  round_2: {like: doom_clear, task: round_2, members: [round_2]}
  left_0: {like: doom_clear, members: [left_0]}
  left_1: {like: doom_clear, members: [left_1]}
  left_2: {like: doom_clear, members: [left_2]}
  left_3: {like: doom_clear, members: [left_3]}
  left_4: {like: doom_clear, members: [left_4]}
  left_5: {like: doom_clear, members: [left_5]}
  left_6: {like: doom_clear, members: [left_6]}
  left_7: {like: doom_clear, members: [left_7]}
  right_0: {like: doom_clear, members: [right_0]}
  pair: {like: doom_clear, members: [left_0, right_0]}

sweeps:
  memory_replicas:
    - base: {task: doom, source_agent: left_0}
      seeds: [1, 2, 3, 4, 5, 6, 7]
      axes: [{left: {}}]
  policies:
    - base: &policy {group: doom_clear, learner: evolution}
      seeds: [1, 2]
      axes: [{doom_clear: {}}]
    - base: *policy
      seeds: 3
      axes:
        - round_1: {group: round_1}
          round_2: {group: round_2}
    # Half-sighted agents get the paper's temperature, and a smaller search.
    - base: &half
        <<: *policy
        dream: {temperature: 1.15}
        search: {population: 48, generations: 120}
      seeds: 2
      axes:
        - left_0: {group: left_0}
          left_1: {group: left_1}
          left_2: {group: left_2}
          left_3: {group: left_3}
          left_4: {group: left_4}
          left_5: {group: left_5}
          left_6: {group: left_6}
          left_7: {group: left_7}
    - base: *half
      seeds: 3
      axes: [{right_0: {group: right_0}, pair: {group: pair}}]

tables:
  doom:
    whole frame: doom_clear*
    whole frame, one on-policy round: round_1_*
    whole frame, two on-policy rounds: round_2_*
    left half: left_0_*
    right half: right_0_*
    the pair: pair_*

delusions:
  left: {task: doom, policies: left_*}
