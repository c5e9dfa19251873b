"""How the names in the step cases translate to shiftlab's."""

SETTINGS = {
    "w_label": "label_weight",
    "w_domain": "domain_weight",
    "grl": "grl_weight",
    "w_imax": "im_weight",
    "w_imin": "domain_info_weight",
    "w_ent": "entropy_weight",
    "w_disc": "discrepancy_weight",
    "w_gen": "confusion_weight",
    "w_bridge_g": "bridge_weight",
    "w_bridge_d": "critic_bridge_weight",
    "w_vat_src": "src_vat_weight",
    "w_vat_target": "target_vat_weight",
    "w_adv": "adversarial_weight",
    "repeat": "trunk_steps",
    "step": "norm_step",
    "k": "neighbours",
    "queue": "queue_size",
}
TERMS = {
    "c": "label",
    "c1": "label1",
    "c2": "label2",
    "src_bridge_g": "src_bridge",
    "target_bridge_g": "target_bridge",
    "src_bridge_d": "src_critic_bridge",
    "target_bridge_d": "target_critic_bridge",
}
# The weight of each term, by (algorithm, term), term with its update, or term. Others: w_<term>.
WEIGHTS = {
    **dict.fromkeys(["c", "c1", "c2"], "w_label"),
    **dict.fromkeys(["src_domain", "target_domain"], "w_domain"),
    **dict.fromkeys(["g/src_domain", "g/target_domain"], "w_gen"),
    **dict.fromkeys(["features", "outputs", "joint"], "w_feature"),
    **dict.fromkeys(["discrepancy", "neg_discrepancy"], "w_disc"),
    **dict.fromkeys(["src_bridge_g", "target_bridge_g"], "w_bridge_g"),
    **dict.fromkeys(["src_bridge_d", "target_bridge_d"], "w_bridge_d"),
    **dict.fromkeys(["confusion0", "confusion1"], "w_confusion"),
    **dict.fromkeys([(name, "entropy") for name in ("im", "im_dann", "itl")], "w_imax"),
    ("vada", "entropy"): "w_vat_target",
    "entropy": "w_ent",
    "diversity": "w_imax",
    "domain_info": "w_imin",
    "src_vat": "w_vat_src",
    "target_vat": "w_vat_target",
    "g/src_class": "w_class",
    "g/target_real": "w_adv",
    "g/mix_real": "w_mix",
}
# Where each net of a case sits in the module. G and C are the Net's.
PLACES = {
    "D": "critic",
    "R": "residual",
    "BG": "bridge",
    "BD": "critic_bridge",
    "A": "adversary",
    "C2": "second_head",
    "Gen": "generator",
    "Dembed": "critic.embed",
    "Dreal": "critic.real_head",
    "Dclass": "critic.class_head",
}
OTHER_PLACES = {
    ("symnets", "C2"): "target_head",
    ("gta", "D"): "critic.trunk",
    ("dmada", "D"): "critic.trunk",
}


def setting(algorithm, name):
    if name == "w_feature":
        return "coral_weight" if algorithm == "coral" else "mmd_weight"
    return SETTINGS.get(name, f"{name[2:]}_weight" if name.startswith("w_") else name)


def weighted_term(case, label):
    """shiftlab's name for a term, and its weight: the cases hold terms without theirs."""
    update, slash, term = label.rpartition("/")
    keys = (case["algorithm"], term), label, term
    weight = next((WEIGHTS[key] for key in keys if key in WEIGHTS), f"w_{term}")
    half = 0.5 if term.startswith("confusion") else 1
    return update + slash + TERMS.get(term, term), half * case["hparams"].get(weight, 1)
