from codream.common.device import Backend
from codream.world_model.learners.cma_es import CMAESConfig, CMAESLearner


def test_train_with_whitening_updates_every_voter(make_dream, doom_task):
    dream = make_dream(doom_task, 2, "vote")
    learner = CMAESLearner(CMAESConfig(population=4, generations=3, whitening=0.5))
    controller = learner.train(dream, 0, Backend()).controller
    assert controller.shape == (dream.spec.parameter_count,)
    assert [bool(layer.any()) for layer in dream.spec.split_layers(controller)] == [True, True]
