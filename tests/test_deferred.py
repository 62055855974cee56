import subprocess
import sys


def test_exact_work_loads_no_numerical_code():
    script = (
        "import sys, bayesmeasure as bm\n"
        "bm.Model(bm.Beta(2, 3), lambda t: bm.Binomial(10, t)).posterior(7).mean()\n"
        "print(sorted({'scipy', 'bayesmeasure.quadrature.fits'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
