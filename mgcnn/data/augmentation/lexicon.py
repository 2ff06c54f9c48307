"""English words that mean the opposite of each other, or the same. The lists are model-written."""

from mgcnn.data.augmentation.english import with_inflections
from mgcnn.data.augmentation.rules import word_sets

OPPOSITES = word_sets(
    """
    good/bad, better/worse, best/worst, great/terrible, excellent/awful, well/badly, big/small, large/small,
    huge/tiny, bigger/smaller, larger/smaller, biggest/smallest, largest/smallest, high/low, higher/lower,
    highest/lowest, long/short, longer/shorter, longest/shortest, tall/short, wide/narrow, deep/shallow,
    thick/thin, heavy/light, fast/slow, faster/slower, quickly/slowly, early/late, earlier/later, old/new,
    old/young, older/younger, oldest/youngest, ancient/modern, hot/cold, warm/cool, wet/dry, hard/easy,
    hard/soft, difficult/easy, simple/complex, strong/weak, stronger/weaker, strongest/weakest,
    strength/weakness, rich/poor, cheap/expensive, full/empty, clean/dirty, safe/dangerous, healthy/sick,
    happy/sad, calm/angry, loud/quiet, bright/dark, black/white, beautiful/ugly, smart/stupid, kind/cruel,
    polite/rude, interesting/boring, true/false, right/wrong, real/fake, guilty/innocent, alive/dead,
    awake/asleep, present/absent, open/closed, public/private, positive/negative, optimistic/pessimistic,
    major/minor, majority/minority, maximum/minimum, common/rare, famous/unknown, same/different,
    similar/different, permanent/temporary, natural/artificial, domestic/foreign, internal/external,
    local/global, urban/rural, liberal/conservative, senior/junior, superior/inferior, optional/mandatory,
    useful/useless, harmful/harmless, careful/careless, online/offline, more/less, more/fewer, most/least,
    many/few, much/little, all/some, all/few, often/rarely, always/sometimes, usually/seldom, fully/partly,
    first/last, next/last, next/previous, former/current, past/future, before/after, above/below,
    over/under, up/down, inside/outside, indoor/outdoor, near/far, top/bottom, front/back, upper/lower,
    left/right, forward/backward, ahead/behind, north/south, east/west, northern/southern, eastern/western,
    together/apart, against/in favor of, because of/despite, at least/at most, including/excluding,
    day/night, morning/evening, summer/winter, man/woman, men/women, boy/girl, boys/girls, male/female,
    father/mother, son/daughter, brother/sister, husband/wife, king/queen, child/adult, children/adults,
    friend/enemy, allies/enemies, war/peace, life/death, birth/death, success/failure, victory/defeat,
    winner/loser, profit/loss, profits/losses, gain/loss, gains/losses, growth/decline, surplus/deficit,
    supply/demand, credit/debit, buyer/seller, buyers/sellers, income/expenses, benefit/harm, pros/cons,
    arrival/departure, entrance/exit, beginning/end, input/output, presence/absence, rising/falling,
    growing/shrinking, increasing/decreasing, buying/selling, winning/losing, opening/closing,
    sitting/standing, born/died, won/lost, up to/more than
    """
) + with_inflections(
    word_sets(
        """
    rise/fall, rise/drop, increase/decrease, increase/reduce, raise/lower, gain/lose, win/lose, find/lose,
    grow/decline, climb/fall, expand/contract, improve/worsen, strengthen/weaken, buy/sell, import/export,
    send/receive, give/take, lend/borrow, save/spend, deposit/remove, add/remove, include/exclude,
    open/close, start/stop, start/finish, begin/end, continue/stop, arrive/leave, enter/leave, join/leave,
    stay/leave, come/go, push/pull, love/hate, like/hate, enjoy/hate, accept/reject, approve/reject,
    accept/refuse, agree/refuse, admit/deny, confirm/deny, allow/prevent, allow/prohibit, cause/prevent,
    support/oppose, praise/criticize, help/hinder, attack/defend, create/destroy, build/demolish,
    succeed/fail, pass/fail, live/die, survive/die, remember/forget, hire/fire, marry/divorce,
    enable/disable, upload/download, encourage/discourage, reveal/conceal, follow/precede, believe/doubt,
    arrest/release, ask/answer, contain/lack, attend/miss, keep/abandon, reward/punish
    """
    )
)

SYNONYMS = word_sets(
    """
    big/large, bigger/larger, biggest/largest, huge/enormous, quick/fast, quickly/rapidly, difficult/hard,
    easy/simple, happy/glad, sick/ill, rich/wealthy, smart/clever, correct/right, wrong/incorrect,
    whole/entire, main/chief, important/significant, famous/well-known, cheap/inexpensive, good/fine,
    great/excellent, terrible/awful, about/regarding, approximately/roughly, almost/nearly, maybe/perhaps,
    probably/likely, often/frequently, usually/normally, mostly/mainly, very/really, only/just, also/too,
    but/yet, although/though, because/since, while/whilst, until/till, toward/towards, among/amongst,
    before/prior to, after/following, more than/over, many/lots of, many/numerous, several/a few,
    each/every, someone/somebody, everyone/everybody, anyone/anybody, now/currently, soon/shortly,
    must/has to, which/that, due to/because of, in order to/to, as well as/and, such as/like,
    how can/how do, car/automobile, cars/vehicles, film/movie, films/movies, photo/picture, child/kid,
    children/kids, man/guy, father/dad, mother/mom, doctor/physician, lawyer/attorney, lawyers/attorneys,
    company/firm, companies/firms, shop/store, house/home, job/position, workers/employees, people/persons,
    country/nation, countries/nations, area/region, road/street, money/cash, fee/charge, cost/price,
    problem/issue, problems/issues, mistake/error, way/method, kind/type, part/portion, goal/aim,
    result/outcome, chance/opportunity, deal/agreement, talks/negotiations, illness/disease,
    medicine/medication, phone/telephone, tv/television, app/application, information/info, shares/stock,
    investigation/inquiry, color/colour, center/centre, favorite/favourite, program/programme, okay/ok
    """
) + with_inflections(
    word_sets(
        """
    say/state, tell/inform, buy/purchase, start/begin, end/finish, finish/complete, help/assist, get/obtain,
    get/receive, need/require, want/wish, try/attempt, show/display, use/employ, make/create,
    build/construct, choose/select, keep/retain, stay/remain, seem/appear, happen/occur, think/believe,
    talk/speak, answer/reply, fix/repair, change/alter, check/verify, find/discover, give/provide,
    leave/depart, rise/climb, fall/drop, reduce/lower, increase/raise, remove/delete, like/enjoy,
    announce/declare
    """
    )
)
