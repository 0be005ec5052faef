from cardiopipe.models.lightning_loop import StackModule


class Counter(StackModule):
    def __init__(self, last=None):
        super().__init__(0)
        self.seen, self.last = [], last

    def training_step(self, epoch):
        self.seen.append(epoch)
        self.trainer.should_stop = epoch == self.last


def test_each_module_gets_its_own_epochs_whatever_ran_before():
    for epochs, last, expected in ((3, None, 3), (9, 1, 2), (5, None, 5), (1, None, 1), (4, 3, 4)):
        (module := Counter(last)).run(epochs)
        assert module.seen == list(range(expected))
