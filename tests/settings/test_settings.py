import pytest

from traitscope.cli import main
from traitscope.errors import TraitscopeError
from traitscope.settings.loading import Settings, load_settings, recorded_settings


def test_a_file_overrides_the_defaults_and_set_overrides_the_file(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text("[slda]\nseed = 3\nchains = 2\nshards = 5\n")
    settings = load_settings(str(file), ["slda.chains = 4", "slda.shards=6"], {"slda.shards": "7"})
    assert (settings.slda.seed, settings.slda.chains, settings.slda.shards) == (3, 4, 7)
    assert settings.slda.beta == Settings().slda.beta


def test_values_take_the_type_of_their_setting():
    settings = load_settings(
        assignments=[
            "slda.lexicon=False",
            "slda.alpha=1e-2",
            "tracking.experiment=007",
            'spark.master="local[1]"',
            "spark.conf.spark.task.cpus=2",
        ]
    )
    assert (settings.slda.lexicon, settings.slda.alpha) == (False, 0.01)
    assert (settings.tracking.experiment, settings.spark.master) == ("007", "local[1]")
    assert settings.spark.conf == {"spark.task.cpus": "2"}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("slda.alpah=1", "no setting slda.alpah. Did you mean slda.alpha?"),
        ("lda.shards=1", "Did you mean slda.shards?"),
        ("driver_memory=1g", "Did you mean spark.driver_memory?"),
        ("slda.alpha=-1", "slda.alpha = '-1': Input should be greater than 0"),
        ("slda.alpha=nan", "finite"),
        ("slda.chains=many", "valid integer"),
        ("slda.unseeded_topics=0", "needs unseeded_topics"),
        ("slda.alpha", "key=value"),
    ],
)
def test_a_wrong_setting_is_explained_before_anything_starts(assignment, message, tmp_path, capsys):
    assert main(["score", "dump.csv", "--out", str(tmp_path / "out"), "--set", assignment]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [("[slda]\nchain = 2", "Did you mean slda.chains?"), ("[slda", "not UTF-8 TOML")],
)
def test_a_wrong_file_is_explained(content, message, tmp_path):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(TraitscopeError, match=message):
        load_settings(str(tmp_path / "mine.toml"))


def test_bundled_settings_are_found_by_name():
    assert load_settings("paper").slda.alpha == 1
    assert load_settings("default") == Settings()
    with pytest.raises(TraitscopeError, match=r"one of: default, paper\."):
        load_settings("papre")


def test_no_credential_is_recorded():
    secrets = ["slda.seeds=s3://key:hunter2@bucket/a", "spark.conf.fs.s3a.secret.key=hunter2"]
    recorded = recorded_settings(load_settings(assignments=secrets))
    assert "hunter2" not in str(recorded)
    assert recorded["slda"]["seeds"] == "s3://bucket/a"
