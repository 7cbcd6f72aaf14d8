# Stock environments with the settings of `codream init --env ID --pixels`. Each seed has its own
# world model. The defaults were chosen on these four.
keep: {}
random_play: [cartpole, pendulum, lander, pong]
tasks:
  cartpole:
    game: {environment: CartPole-v1, pixels: true}
    collect: {rollouts: 32}
    memory: {steps: 200}
  pendulum: {like: cartpole, game: {environment: Pendulum-v1}}
  lander: {like: cartpole, game: {environment: LunarLander-v3, action_repeat: 3}}
  pong:
    like: cartpole
    game: {environment: ALE/Pong-v5}
    collect: {rollouts: 8, decisions: 500}
sweeps:
  agents:
    - base: {}
      seeds: 3
      axes:
        - cartpole: {task: cartpole}
          pendulum: {task: pendulum}
          lander: {task: lander}
          pong: {task: pong}
groups:
  cartpole_0: {task: cartpole, members: [cartpole_0]}
  cartpole_1: {task: cartpole, members: [cartpole_1]}
  cartpole_2: {task: cartpole, members: [cartpole_2]}
  pendulum_0: {task: pendulum, members: [pendulum_0]}
  pendulum_1: {task: pendulum, members: [pendulum_1]}
  pendulum_2: {task: pendulum, members: [pendulum_2]}
  lander_0: {task: lander, members: [lander_0]}
  lander_1: {task: lander, members: [lander_1]}
  lander_2: {task: lander, members: [lander_2]}
  pong_0: {task: pong, members: [pong_0]}
  pong_1: {task: pong, members: [pong_1]}
  pong_2: {task: pong, members: [pong_2]}
policies:
  cartpole_0: {group: cartpole_0, seed: 0, learner: actor_critic, online: {}}
  cartpole_1: {like: cartpole_0, group: cartpole_1, seed: 1}
  cartpole_2: {like: cartpole_0, group: cartpole_2, seed: 2}
  pendulum_0: {like: cartpole_0, group: pendulum_0, seed: 0}
  pendulum_1: {like: cartpole_0, group: pendulum_1, seed: 1}
  pendulum_2: {like: cartpole_0, group: pendulum_2, seed: 2}
  lander_0: {like: cartpole_0, group: lander_0, seed: 0}
  lander_1: {like: cartpole_0, group: lander_1, seed: 1}
  lander_2: {like: cartpole_0, group: lander_2, seed: 2}
  pong_0: {like: cartpole_0, group: pong_0, seed: 0, online: {env_steps: 96000}}
  pong_1: {like: cartpole_0, group: pong_1, seed: 1, online: {env_steps: 96000}}
  pong_2: {like: cartpole_0, group: pong_2, seed: 2, online: {env_steps: 96000}}
tables:
  cartpole: {online: "cartpole_*"}
  pendulum: {online: "pendulum_*"}
  lander: {online: "lander_*"}
  pong: {online: "pong_*"}
