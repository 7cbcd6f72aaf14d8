# Another environment from params alone: gymnasium's CartPole, from its rendered frames.
keep: {}
random_play: [pole]
tasks:
  pole:
    game:
      environment: CartPole-v1
      crop: {left: 16, top: 24, width: 32, height: 28}
    vision: {latent: 8, kl_weight: 0.02}
    memory: {hidden: 64, head: [96], gaussians: 2, steps: 2500}
    rule: null
agents:
  pole: {task: pole}
groups:
  pole: {task: pole, members: [pole]}
policies:
  pole: {group: pole}
tables:
  pole: {in the dream: pole}
