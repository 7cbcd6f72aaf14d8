# The tables and figures of "Emergence of Collective Policies inside Simulations with Biased
# Representations" on CarRacing: with the default recipe, and with the paper's algorithm.
keep:
  tasks: [car]
  agents: [car_clear, car_left, car_right]
  groups: [car_clear, car_left, car_right, car_pair]

random_play: [car]
tasks:
  car:
    coupling: {}
    evaluation: {validation: 20, shuffled_observations: false, video_frames: 1}
  round:
    like: car
    collect: {tracks: 150}
rounds:
  round: {policy: clear_0, after: car, exploration: 0.2}

agents:
  strip: {like: car_left, seed: 3, bias: {window: {width: 40}}}
  near_left:
    like: car_left
    seed: 4
    bias: {kind: magnification, window: {left: 8, top: 24, width: 32, height: 32}}
  near_middle: {like: near_left, seed: 5, bias: {window: {left: 16}}}
  near_right: {like: near_left, seed: 6, bias: {window: {left: 24}}}
  wide: {like: near_left, seed: 7, bias: {window: {left: 12, top: 16, width: 40, height: 40}}}
  late: {like: car_clear, seed: 8, bias: {delay: 2}}
  choppy: {like: car_clear, seed: 9, bias: {every: 4}}
  round: {like: car_clear, task: round}
memory_replicas:
  twin: {task: car, source_agent: car_left, seed: 10}

groups:
  twin: {like: car_left, members: [twin]}
  strip: {like: car_left, members: [strip]}
  near_left: {like: car_left, members: [near_left]}
  near_middle: {like: car_left, members: [near_middle]}
  near_right: {like: car_left, members: [near_right]}
  wide: {like: car_left, members: [wide]}
  late: {like: car_left, members: [late]}
  choppy: {like: car_left, members: [choppy]}
  round: {like: car_left, task: round, members: [round]}
  windows: {like: car_pair, members: [near_left, near_right]}
  trio: {like: car_pair, members: [near_left, near_middle, near_right]}
  four: {like: car_pair, members: [car_left, car_right, near_left, near_right]}
  strips: {like: car_pair, members: [car_left, strip]}
  squares: {like: car_pair, members: [near_middle, wide]}
  times: {like: car_pair, members: [late, choppy]}
  twins: {like: car_pair, members: [car_left, twin]}
  meta:
    like: car_pair
    gather: {co_observed: 2000}
    translator: &meta
      {steps: 100, batch: 64, optimizer: adam, meta: {}}

sweeps:
  policies:
    - base: &default {learner: gradient}
      seeds: 3
      axes:
        - clear: {group: car_clear}
          left: {group: car_left}
          right: {group: car_right}
          strip: {group: strip}
          near_left: {group: near_left}
          near_middle: {group: near_middle}
          near_right: {group: near_right}
          wide: {group: wide}
    # Individuals and groups each have the cap that suited them on validation.
    - base: &voting {<<: *default, dream: {reward_cap: 3.5}}
      seeds: 3
      axes:
        - halves: {group: car_pair}
          windows: {group: windows}
          trio: {group: trio}
          four: {group: four}
          strips: {group: strips}
          squares: {group: squares}
    - base: *default
      seeds: 1
      axes:
        - late: {group: late}
          choppy: {group: choppy}
          twin: {group: twin}
          round: {group: round}
          together: {group: car_pair, controller: {aggregator: aligned}, dream: {hosting: together}}
    - base: *voting
      seeds: 1
      axes:
        - times: {group: times}
          twins: {group: twins}
          turns: {group: car_pair, controller: {aggregator: aligned}, dream: {hosting: turns}}
    - base: &paper
        learner: evolution
        controller: {aggregator: sum, hidden: []}
        dream: {hosting: turns, rollouts: 96, reward_cap: 3.4, cap_softness: 0, shortfall_penalty: 0}
      seeds: 3
      axes:
        - paper_left: {group: car_left}
          paper_right: {group: car_right}
          paper_halves: {group: car_pair}
    - base: *paper
      seeds: 1
      axes:
        - paper_clear: {group: car_clear}
          paper_joint: {group: car_pair, dream: {hosting: alone}}
          paper_meta: {group: meta}
          paper_mean: {group: car_pair, controller: {aggregator: mean}}
          paper_aligned: {group: car_pair, controller: {aggregator: aligned}}
          t04: {group: car_clear, dream: {temperature: 0.4}}
          t12: {group: car_clear, dream: {temperature: 1.2}}
          t17: {group: car_clear, dream: {temperature: 1.7}}
          t24: {group: car_clear, dream: {temperature: 2.4}}
          t35: {group: car_clear, dream: {temperature: 3.5}}

real_env_policies:
  real: {source_policy: paper_clear_0, method: evolution, episodes: 1, search: {generations: 60}}
  stopped_t08: {source_policy: paper_clear_0, method: stopping, episodes: 20}
  stopped_t04: {like: stopped_t08, source_policy: t04_0}
  stopped_t12: {like: stopped_t08, source_policy: t12_0}
  stopped_t17: {like: stopped_t08, source_policy: t17_0}
  stopped_t24: {like: stopped_t08, source_policy: t24_0}
  stopped_t35: {like: stopped_t08, source_policy: t35_0}

temperature_sweeps:
  temperature: {task: car, policies: stopped_*}

few_shots:
  four: {frames: [10, 30, 100, 300, 1000, 10000], translator: *meta}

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

tables:
  car:
    whole frame: clear_?
    the pair: halves_?
    whole frame, 2 steps late: late_?
    whole frame, one in 4: choppy_?
    whole frame, one on-policy round: round_?
    CMA-ES in the dream: paper_clear_?
    CMA-ES in the dream, stopped early: stopped_t08
    CMA-ES in the real environment: real
    CMA-ES at temperature 0.4: t04_0
    CMA-ES at temperature 1.2: t12_0
    CMA-ES at temperature 1.7: t17_0
    CMA-ES at temperature 2.4: t24_0
    CMA-ES at temperature 3.5: t35_0
