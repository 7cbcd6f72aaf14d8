# Stock environments with the settings of `codream init --env`. Each seed has its own world model.
# The defaults were chosen on the first six, and never on `hopper` or `lake`.
keep: {}
random_play: [cartpole, acrobot, pendulum, lander, reacher, cheetah, hopper, lake]
tasks:
  cartpole:
    game: {environment: CartPole-v1}
    collect: {rollouts: 16}
    memory: {steps: 200}
  acrobot: {like: cartpole, game: {environment: Acrobot-v1}}
  pendulum: {like: cartpole, game: {environment: Pendulum-v1}}
  lander: {like: cartpole, game: {environment: LunarLander-v3, action_repeat: 3}}
  reacher: {like: cartpole, game: {environment: Reacher-v5}}
  cheetah: {like: cartpole, game: {environment: HalfCheetah-v5}}
  hopper: {like: cartpole, game: {environment: Hopper-v5}}
  lake: {like: cartpole, game: {environment: FrozenLake-v1}}
sweeps:
  agents:
    - base: {}
      seeds: 3
      axes:
        - cartpole: {task: cartpole}
          acrobot: {task: acrobot}
          pendulum: {task: pendulum}
          lander: {task: lander}
          reacher: {task: reacher}
          cheetah: {task: cheetah}
          hopper: {task: hopper}
          lake: {task: lake}
groups:
  cartpole_0: {task: cartpole, members: [cartpole_0]}
  cartpole_1: {task: cartpole, members: [cartpole_1]}
  cartpole_2: {task: cartpole, members: [cartpole_2]}
  acrobot_0: {task: acrobot, members: [acrobot_0]}
  acrobot_1: {task: acrobot, members: [acrobot_1]}
  acrobot_2: {task: acrobot, members: [acrobot_2]}
  pendulum_0: {task: pendulum, members: [pendulum_0]}
  pendulum_1: {task: pendulum, members: [pendulum_1]}
  pendulum_2: {task: pendulum, members: [pendulum_2]}
  lander_0: {task: lander, members: [lander_0]}
  lander_1: {task: lander, members: [lander_1]}
  lander_2: {task: lander, members: [lander_2]}
  reacher_0: {task: reacher, members: [reacher_0]}
  reacher_1: {task: reacher, members: [reacher_1]}
  reacher_2: {task: reacher, members: [reacher_2]}
  cheetah_0: {task: cheetah, members: [cheetah_0]}
  cheetah_1: {task: cheetah, members: [cheetah_1]}
  cheetah_2: {task: cheetah, members: [cheetah_2]}
  hopper_0: {task: hopper, members: [hopper_0]}
  hopper_1: {task: hopper, members: [hopper_1]}
  hopper_2: {task: hopper, members: [hopper_2]}
  lake_0: {task: lake, members: [lake_0]}
  lake_1: {task: lake, members: [lake_1]}
  lake_2: {task: lake, members: [lake_2]}
policies:
  cartpole_0: {group: cartpole_0, seed: 0, learner: actor_critic, online: {}}
  cartpole_1: {like: cartpole_0, group: cartpole_1, seed: 1}
  cartpole_2: {like: cartpole_0, group: cartpole_2, seed: 2}
  acrobot_0: {like: cartpole_0, group: acrobot_0, seed: 0}
  acrobot_1: {like: cartpole_0, group: acrobot_1, seed: 1}
  acrobot_2: {like: cartpole_0, group: acrobot_2, seed: 2}
  pendulum_0: {like: cartpole_0, group: pendulum_0, seed: 0}
  pendulum_1: {like: cartpole_0, group: pendulum_1, seed: 1}
  pendulum_2: {like: cartpole_0, group: pendulum_2, seed: 2}
  lander_0: {like: cartpole_0, group: lander_0, seed: 0}
  lander_1: {like: cartpole_0, group: lander_1, seed: 1}
  lander_2: {like: cartpole_0, group: lander_2, seed: 2}
  reacher_0: {like: cartpole_0, group: reacher_0, seed: 0}
  reacher_1: {like: cartpole_0, group: reacher_1, seed: 1}
  reacher_2: {like: cartpole_0, group: reacher_2, seed: 2}
  cheetah_0: {like: cartpole_0, group: cheetah_0, seed: 0}
  cheetah_1: {like: cartpole_0, group: cheetah_1, seed: 1}
  cheetah_2: {like: cartpole_0, group: cheetah_2, seed: 2}
  hopper_0: {like: cartpole_0, group: hopper_0, seed: 0}
  hopper_1: {like: cartpole_0, group: hopper_1, seed: 1}
  hopper_2: {like: cartpole_0, group: hopper_2, seed: 2}
  lake_0: {like: cartpole_0, group: lake_0, seed: 0}
  lake_1: {like: cartpole_0, group: lake_1, seed: 1}
  lake_2: {like: cartpole_0, group: lake_2, seed: 2}
tables:
  cartpole: {online: "cartpole_*"}
  acrobot: {online: "acrobot_*"}
  pendulum: {online: "pendulum_*"}
  lander: {online: "lander_*"}
  reacher: {online: "reacher_*"}
  cheetah: {online: "cheetah_*"}
  hopper: {online: "hopper_*"}
  lake: {online: "lake_*"}
