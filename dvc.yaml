# Every stage loops over a mapping in params.yaml, so a new agent, group, policy or team needs no
# edit here. A stage depends on its data and on one spec, which `check` writes. The spec holds the
# stage's settings, the hashes of the modules that it imports, and its simulator's version.
# `exec` makes a stage the child of DVC under any shell, so that it notices when DVC is killed.

# The sections that params.yaml may leave out.
vars:
  - {rounds: {}, recordings: {}, agents: {}, memory_replicas: {}, groups: {}, policies: {}}
  - {real_env_policies: {}, tables: {}, collectives: {}, temperature_sweeps: {}, few_shots: {}}
  - {delusions: {}, arenas: {}, teams: {}, analyses: {}, team_figures: {}, comparisons: {}}

stages:
  check:
    cmd: exec python -m stages.check
    always_changed: true  # DVC sees neither imports nor installed packages
    outs:
      - data/specs: {persist: true}

  collect:
    foreach: ${random_play}
    do:
      cmd: exec python -m stages.collect ${item}
      deps:
        - data/specs/collect/${item}.json
      outs:
        - data/rollouts/${item}

  collect_round:
    foreach: ${rounds}
    do:
      cmd: exec python -m stages.collect_round ${key}
      deps:
        - data/specs/collect_round/${key}.json
        - data/policies/${item.policy}.safetensors
        - data/rollouts/${item.after}
      outs:
        - data/rollouts/${key}

  adopt:
    foreach: ${recordings}
    do:
      cmd: exec python -m stages.adopt ${key}
      deps:
        - data/specs/adopt/${key}.json
        - ${item.path}
      outs:
        - data/rollouts/${key}

  vae:
    foreach: ${agents}
    do:
      cmd: exec python -m stages.vae ${key}
      deps:
        - data/specs/vae/${key}.json
        - data/rollouts/${item.task}
      outs:
        - data/agents/${item.task}/${key}/vision.safetensors
      metrics:
        - metrics/vision/${key}.json: {cache: false}
      plots:
        - plots/vision/${key}.csv: {cache: false, x: step, y: held_out, y_label: held-out loss}

  encode:
    foreach: ${agents}
    do:
      cmd: exec python -m stages.encode ${key}
      deps:
        - data/specs/encode/${key}.json
        - data/rollouts/${item.task}
        - data/agents/${item.task}/${key}/vision.safetensors
      outs:
        - data/agents/${item.task}/${key}/latents

  memory:
    foreach: ${agents}
    do:
      cmd: exec python -m stages.memory ${key}
      deps:
        - data/specs/memory/${key}.json
        - data/agents/${item.task}/${key}/latents
      outs:
        - data/agents/${item.task}/${key}/memory.safetensors
      metrics:
        - metrics/memory/${key}.json: {cache: false}
      plots:
        - plots/memory/${key}.csv: {cache: false, x: step, y: held_out, y_label: held-out loss}

  memory_replica:
    foreach: ${memory_replicas}
    do:
      cmd: exec python -m stages.memory ${key}
      deps:
        - data/specs/memory/${key}.json
        - data/agents/${item.task}/${item.source_agent}/latents
        - data/agents/${item.task}/${item.source_agent}/vision.safetensors
        - data/agents/${item.task}/${item.source_agent}/rule.safetensors
      outs:
        - data/agents/${item.task}/${key}
      metrics:
        - metrics/memory/${key}.json: {cache: false}
      plots:
        - plots/memory/${key}.csv: {cache: false, x: step, y: held_out, y_label: held-out loss}

  rule:
    foreach: ${agents}
    do:
      cmd: exec python -m stages.rule ${key}
      deps:
        - data/specs/rule/${key}.json
        - data/agents/${item.task}/${key}/latents
      outs:
        - data/agents/${item.task}/${key}/rule.safetensors
      metrics:
        - metrics/rule/${key}.json: {cache: false}
      plots:
        - plots/rule/${key}.csv: {cache: false, x: step, y: held_out, y_label: held-out loss}

  picture:
    foreach: ${agents}
    do:
      cmd: exec python -m stages.picture ${key}
      deps:
        - data/specs/picture/${key}.json
        - data/rollouts/${item.task}
        - data/agents/${item.task}/${key}/vision.safetensors
        - data/agents/${item.task}/${key}/memory.safetensors
      plots:
        - plots/reconstructions/${key}.png: {cache: false}
        - plots/dreams/${key}.png: {cache: false}

  gather:
    foreach: ${groups}
    do:
      cmd: exec python -m stages.gather ${key}
      deps:
        - data/specs/gather/${key}.json
        - data/agents/${item.task}
      outs:
        - data/groups/${key}/members

  translate:
    foreach: ${groups}
    do:
      cmd: exec python -m stages.translate ${key}
      deps:
        - data/specs/translate/${key}.json
        - data/groups/${key}/members
      outs:
        - data/groups/${key}/translators
      metrics:
        - metrics/translator/${key}.json: {cache: false}
      plots:
        - plots/translator/${key}.csv: {cache: false, x: step, y: held_out, y_label: held-out loss}

  evolve:
    foreach: ${policies}
    do:
      cmd: exec python -m stages.evolve ${key}
      deps:
        - data/specs/evolve/${key}.json
        - data/groups/${item.group}/members
        - data/groups/${item.group}/translators
      outs:
        - data/policies/${key}.safetensors
        - data/controllers/${key}.safetensors
        - data/online/${key}
      plots:
        - plots/evolution/${key}.csv: {cache: false, x: step, y: mean, y_label: dream return}

  evaluate:
    foreach: ${policies}
    do:
      cmd: exec python -m stages.evaluate ${key}
      deps:
        - data/specs/evaluate/${key}.json
        - data/policies/${key}.safetensors
      outs:
        - data/scores/${key}.json
      metrics:
        - metrics/${key}.json: {cache: false}
      plots:
        - plots/returns/${key}.csv: {cache: false, template: scatter, x: episode, y: return}

  video:
    foreach: ${policies}
    do:
      cmd: exec python -m stages.video ${key}
      deps:
        - data/specs/video/${key}.json
        - data/policies/${key}.safetensors
      plots:
        - plots/episodes/${key}.gif: {cache: false}

  diagnose:
    foreach: ${policies}
    do:
      cmd: exec python -m stages.diagnose ${key}
      deps:
        - data/specs/diagnose/${key}.json
        - data/policies/${key}.safetensors
        - data/groups/${item.group}
        - data/online/${key}
      metrics:
        - metrics/diagnostics/${key}.json: {cache: false}

  train_real_env:
    foreach: ${real_env_policies}
    do:
      cmd: exec python -m stages.train_real_env ${key}
      deps:
        - data/specs/train_real_env/${key}.json
        - data/policies/${item.source_policy}.safetensors
        - data/controllers/${item.source_policy}.safetensors
      outs:
        - data/policies/${key}.safetensors
      plots:
        - plots/real_env_policies/${key}.csv: {cache: false, x: step, y: real, y_label: real return}

  evaluate_real_env:
    foreach: ${real_env_policies}
    do:
      cmd: exec python -m stages.evaluate ${key}
      deps:
        - data/specs/evaluate/${key}.json
        - data/policies/${key}.safetensors
      outs:
        - data/scores/${key}.json
      metrics:
        - metrics/${key}.json: {cache: false}
      plots:
        - plots/returns/${key}.csv: {cache: false, template: scatter, x: episode, y: return}

  video_real_env:
    foreach: ${real_env_policies}
    do:
      cmd: exec python -m stages.video ${key}
      deps:
        - data/specs/video/${key}.json
        - data/policies/${key}.safetensors
      plots:
        - plots/episodes/${key}.gif: {cache: false}

  baseline:
    foreach: ${random_play}
    do:
      cmd: exec python -m stages.baseline ${item}
      deps:
        - data/specs/baseline/${item}.json
      metrics:
        - metrics/random/${item}.json: {cache: false}
        - metrics/sweep/${item}.json: {cache: false}
      plots:
        - plots/random/${item}.csv: {cache: false, template: scatter, x: episode, y: return}
        - plots/sweep/${item}.csv: {cache: false, template: scatter, x: episode, y: return}

  baseline_recorded:
    foreach: ${recordings}
    do:
      cmd: exec python -m stages.baseline ${key}
      deps:
        - data/specs/baseline/${key}.json
      metrics:
        - metrics/random/${key}.json: {cache: false}
        - metrics/sweep/${key}.json: {cache: false}
      plots:
        - plots/random/${key}.csv: {cache: false, template: scatter, x: episode, y: return}
        - plots/sweep/${key}.csv: {cache: false, template: scatter, x: episode, y: return}

  compare_policies:
    foreach: ${tables}
    do:
      cmd: exec python -m stages.compare_policies ${key}
      deps:
        - data/specs/compare_policies/${key}.json
        - data/scores
        - metrics/random/${key}.json
        - metrics/sweep/${key}.json
        - plots/returns
        - plots/random/${key}.csv
        - plots/sweep/${key}.csv
      outs:
        - plots/tables/${key}.md: {cache: false}

  compare_collectives:
    foreach: ${collectives}
    do:
      cmd: exec python -m stages.compare_collectives ${key}
      deps:
        - data/specs/compare_collectives/${key}.json
        - data/groups
        - data/controllers
        - data/scores
        - plots/returns
      outs:
        - plots/collectives/${key}: {cache: false}

  temperature_sweep:
    foreach: ${temperature_sweeps}
    do:
      cmd: exec python -m stages.temperature_sweep ${key}
      deps:
        - data/specs/temperature_sweep/${key}.json
        - plots/real_env_policies
      plots:
        - plots/temperature_sweeps/${key}.png: {cache: false}

  few_shot:
    foreach: ${few_shots}
    do:
      cmd: exec python -m stages.few_shot ${key}
      deps:
        - data/specs/few_shot/${key}.json
        - data/groups/${key}/members
      plots:
        - plots/few_shots/${key}.csv: {cache: false, x: frames, y: meta-learned}

  few_shot_figure:
    foreach: ${few_shots}
    do:
      cmd: exec python -m stages.few_shot_figure ${key}
      deps:
        - data/specs/few_shot_figure/${key}.json
        - plots/few_shots/${key}.csv
      plots:
        - plots/few_shots/${key}.png: {cache: false}

  examine:
    foreach: ${delusions}
    do:
      cmd: exec python -m stages.examine ${key}
      deps:
        - data/specs/examine/${key}.json
        - data/rollouts/${item.task}
        - data/agents/${item.task}
        - data/groups
        - data/controllers
        - data/scores
      outs:
        - plots/delusions/${key}: {cache: false}

  train_team:
    foreach: ${teams}
    do:
      cmd: exec python -m stages.train_team ${key}
      deps:
        - data/specs/train_team/${key}.json
      outs:
        - data/policies/${key}.safetensors
        - data/early/${key}.safetensors
      plots:
        - plots/teams/learning/${key}.csv: {cache: false, x: epoch, y: score}

  evaluate_team:
    foreach: ${teams}
    do:
      cmd: exec python -m stages.evaluate_team ${key}
      deps:
        - data/specs/evaluate_team/${key}.json
        - data/policies/${key}.safetensors
      metrics:
        - metrics/${key}.json: {cache: false}
      plots:
        - plots/teams/returns/${key}.csv: {cache: false, template: scatter, x: episode, y: return}

  baseline_team:
    foreach: ${arenas}
    do:
      cmd: exec python -m stages.baseline_team ${key}
      deps:
        - data/specs/baseline_team/${key}.json
      metrics:
        - metrics/random_team/${key}.json: {cache: false}
      plots:
        - plots/teams/random/${key}.csv: {cache: false, template: scatter, x: episode, y: return}

  analyse_team:
    foreach: ${analyses}
    do:
      cmd: exec python -m stages.analyse_team ${key}
      deps:
        - data/specs/analyse_team/${key}.json
        - data/policies/${key}.safetensors
      plots:
        - plots/teams/probes/${key}.csv:
            {cache: false, template: bar_horizontal, x: score, y: probe}

  team_figures:
    foreach: ${team_figures}
    do:
      cmd: exec python -m stages.team_figures ${key}
      deps:
        - data/specs/team_figures/${key}.json
        - data/policies/${key}.safetensors
        - data/early/${key}.safetensors
        - data/policies/${item.baseline}.safetensors
        - data/early/${item.baseline}.safetensors
      metrics:
        - metrics/team_figures/${key}.json: {cache: false}
      plots:
        - plots/team_figures/${key}/attention.png: {cache: false}
        - plots/team_figures/${key}/left_action.png: {cache: false}
        - plots/team_figures/${key}/messages.png: {cache: false}

  team_video:
    foreach: ${team_figures}
    do:
      cmd: exec python -m stages.team_video ${key}
      deps:
        - data/specs/team_video/${key}.json
        - data/policies/${key}.safetensors
      plots:
        - plots/team_figures/${key}/hunt.gif: {cache: false}

  compare_teams:
    foreach: ${comparisons}
    do:
      cmd: exec python -m stages.compare_teams ${key}
      deps:
        - data/specs/compare_teams/${key}.json
        - metrics/random_team
        - plots/teams
      outs:
        - plots/comparisons/${key}/tables.md: {cache: false}
      plots:
        - plots/comparisons/${key}/learning.png: {cache: false}

  report:
    cmd: exec python -m stages.report report
    deps:
      - data/specs/report/report.json
      - metrics
      - plots
    outs:
      - data/report.html
