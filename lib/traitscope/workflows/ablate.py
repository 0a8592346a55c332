"""`traitscope ablate`: what each part of DEN is worth, over several seeds."""

from dataclasses import replace

from traitscope.analysis.validation.ablations import variants
from traitscope.analysis.validation.tables import ablation_page
from traitscope.den.training import held_out_figures
from traitscope.den.word_vectors import word_vectors
from traitscope.errors import TraitscopeError
from traitscope.workflows.labelled_users import read_labelled_users
from traitscope.workflows.request import Request
from traitscope.workflows.run import running
from traitscope.workflows.training_stages import fit, read_recipe, training_corpus


def run(request: Request) -> None:
    settings, train = request.settings, request.settings.train
    designs = variants(settings.den, settings.ablate.variants)
    if not train.test_share:
        raise TraitscopeError("`ablate` needs test users: set train.test_share above 0.")
    with running(request) as job:
        base = read_recipe(job)
        users = read_labelled_users(job)
        results: dict[str, list[dict[str, float]]] = {name: [] for name in designs}
        for name, design in designs.items():
            recipe = replace(base, den=design)
            if design.glove != base.den.glove:
                vectors = word_vectors(design, base.dictionary, base.encoder)
                recipe = replace(recipe, word_vectors=vectors)
            corpus = training_corpus(job, users, recipe)
            for seed in range(train.seed, train.seed + settings.ablate.seeds):
                seeded = replace(recipe, train=train.model_copy(update={"seed": seed}))
                split = corpus.split(train.validation_share, train.test_share, seed)
                model = fit(job, seeded, corpus, split, f"Training {name} with seed {seed}")
                results[name].append(held_out_figures(model, corpus, split.test)["mean"])
            job.tracker.log_history(
                [{f"{name}.{k}": value for k, value in seed.items()} for seed in results[name]]
            )
        job.facts["ablations"] = results
        job.output.add_file("ablations.md", ablation_page(results))
        job.notes = [*dict.fromkeys(job.notes), "The table is in ablations.md."]
