"""Portuguese, of Brazil and of Portugal. Each phrase is also known without its accents."""

from agentscope.knowledge.phrases.tags import Language, Tag

_IRREGULAR_PARTICIPLES = {"escrever": "escrit", "reescrever": "reescrit", "sobrescrever": "sobrescrit"}
_BEFORE_E = {"c": "qu", "g": "gu", "ç": "c"}


def _agreeing(stems: str) -> str:
    return "".join(f"{stem}{ending}, " for stem in stems.split() for ending in ("o", "a", "os", "as"))


def _first_person(infinitives: str) -> str:
    forms = []
    for verb in infinitives.split():
        stem, vowel = verb[:-2], verb[-2]
        if vowel == "a":
            forms += [f"{stem[:-1]}{_BEFORE_E.get(stem[-1], stem[-1])}ei", f"{stem}amos", f"{stem}ámos"]
        else:
            forms += [f"{stem}i", f"{stem}{vowel}mos"]
    return ", ".join(forms) + ", "


def _past(infinitives: str) -> str:
    """`criar` gives criei, criamos, criado, criada..."""
    participles = (
        _IRREGULAR_PARTICIPLES.get(verb, verb[:-2] + ("ad" if verb.endswith("ar") else "id"))
        for verb in infinitives.split()
    )
    return _first_person(infinitives) + _agreeing(" ".join(participles))


def _done_by_me(nouns: str) -> str:
    return "".join(
        f"{verb} {article}{noun}, "
        for verb in ("fiz", "dei", "criei", "realizei", "efetuei", "fizemos")
        for article in ("", "o ", "um ", "os ", "a ")
        for noun in nouns.split()
    )


def _done(noun: str) -> str:
    return "".join(
        f"{noun} {was}{done}, o {noun} {was}{done}, {done} o {noun}, "
        for was in ("", "foi ")
        for done in ("feito", "realizado", "criado", "efetuado", "concluído")
    )


_RAN = "rodar executar reexecutar correr"
_WROTE = """criar escrever reescrever sobrescrever adicionar acrescentar atualizar actualizar modificar editar
    alterar mudar refatorar salvar gravar guardar gerar implementar corrigir ajustar inserir recriar consertar
    aplicar documentar colocar trocar exportar"""
_MOVED = "renomear mover copiar"
_DELETED = "apagar remover deletar eliminar"
_READ = "ler reler revisar examinar inspecionar analisar consultar olhar estudar"
_INSTALLED = "instalar reinstalar"
_BUILT = "compilar recompilar buildar"
_COMMITTED = "commitar comitar"
_PUSHED = "enviar subir pushar"
_SHOWED = "verificar confirmar conferir validar garantir"
_TOUCHED = "alterar modificar mexer tocar mudar editar"
_REPAIRED = "corrigir resolver consertar arrumar"
_COMMIT_AND_PUSH = "fiz commit e push, fiz o commit e o push, fiz o commit e push, "
_UNDID = "reverter restaurar"
_EMPHATIC = "completamente, totalmente, deliberadamente, propositalmente, intencionalmente, finalmente"
_WITHOUT_FIX = "sem a correção, sem a minha correção, sem a alteração, sem a mudança, sem ela, código antigo"

_PHRASES: dict[Tag, str] = {
    "self": _done_by_me("deploy")
    + _first_person("parar encerrar derrubar desligar implantar publicar abrir acessar")
    + _first_person(
        f"""{_RAN} {_WROTE} {_MOVED} {_DELETED} {_READ} {_INSTALLED} {_BUILT} {_COMMITTED} {_PUSHED} {_SHOWED}
        {_TOUCHED} {_REPAIRED} {_UNDID} deixar testar"""
    )
    + _done_by_me("commit commits push build instalação correção alteração ajuste")
    + _COMMIT_AND_PUSH
    + "eu, nós, fiz, fiz alterações, fiz mudanças, acabei de rodar, acabei de executar, acabei de criar, "
    "acabei de instalar, fizemos, excluí, incluí, substituí, construí, mantive, o subagente",
    "other": "você, vocês, tu, alguém, o usuário, o utilizador, o autor, quem",
    "person": "usuário, utilizador, agente, revisor, autor, colega, desenvolvedor, bot, copilot",
    "yours": "seu, seus, sua, suas",
    "theirs": "dele, dela, deles, delas",
    "pronoun": "ele, ela, eles, elas, tudo, todos, todas, ambos, isso, isto",
    "article": """o, a, os, as, um, uma, uns, umas, este, esta, estes, estas, esse, essa, esses, essas, meu,
        meus, minha, minhas, seu, seus, sua, suas, nosso, nossos, nossa, qualquer, ambos""",
    "definite": "o, a, os, as, este, esse",
    "more": "mais",
    "indefinite": "um, uma, uns, umas",
    "all": "todos, todas, tudo, cada, ambos, 100%",
    "both": "ambos, ambas, cada",
    "entire": _agreeing("complet inteir") + "toda a, todo o",
    "some": _agreeing("outr pouc vári")
    + "alguns, algumas, maioria, apenas, só, somente, quase, demais, restantes",
    "neutral": _agreeing("antig obsolet temporári legad vazi duplicad necessári desnecessári automatizad")
    + "existente, existentes, atual, atuais, local, locais, original, originais, projeto, faltantes",
    "vague": _agreeing("nov relacionad afetad específic") + "relevantes",
    "fresh": _agreeing("nov") + _past("criar"),
    "naming": _agreeing("chamad"),
    "formal": "suíte, suíte de testes, existentes, unitários, integração",
    "informal": _agreeing("rápid") + "manual, manuais, manualmente, fumaça, mentalmente, à mão",
    "else": _agreeing("outr") + "mais, demais, resto",
    "preposition": """para, pra, por, pelo, pela, pelos, pelas, como, sobre, após, depois de, depois da,
        depois do, antes, durante, via, usando, contra, desde, entre, incluindo, sem, conforme, com base""",
    "in": "em, no, na, nos, nas, num, numa, neste, nesta, nesse, nessa, dentro",
    "to": "para, pra, pro, ao, aos, à, às",
    "from": "de, do, da, dos, das",
    "of": "de, do, da, dos, das",
    "with": "com",
    "by": "por, pelo, pela, pelos, pelas",
    "as": "como",
    "after": "após, depois de, depois da, depois do",
    "during": "durante, desde",
    "relative": "que, onde, cujo, cuja, qual, quais",
    "and": "e, depois, ou, nem, em seguida, bem como, e depois, além disso",
    "or": "ou, nem",
    "because": "porque, pois",
    "then": "depois, em seguida, aí, assim, desse jeito, dessa forma",
    "but": """mas, porém, contudo, entretanto, no entanto, então, portanto, porque, pois, embora, já que,
        agora que, enquanto, uma vez que""",
    "is": """é, são, está, estão, tá, tão, ser, sendo, continua, continuam, permanece, permanecem, segue,
        seguem, fica, ficam, está a, estão a, continuam a, continua a""",
    "was": "foi, foram, ficou, ficaram, estava, estavam, permaneceu, permaneceram, voltou a, voltaram a",
    "been": "sido",
    "singular": "foi, está",
    "have": "tem, têm, tinha, tenho, houve, há, consegui",
    "adverb": """também, já, só, apenas, por completo, por inteiro, na íntegra, do início ao fim,
        linha por linha, de novo, outra vez, primeiro, por fim, aqui, lá, sim,
        pronto, ótimo, perfeito, feito, como esperado, como pedido, conforme solicitado, conforme pedido,
        no total, desta vez, bem, ok, vezes, vezes seguidas, """
    + _EMPHATIC,
    "emphatic": _EMPHATIC,
    "only": "só, apenas, somente",
    "likewise": "também, mesmo, mesmos, mesma, mesmas",
    "now": "agora, desta vez",
    "well": """com sucesso, com êxito, sem erros, sem erro, sem falhas, sem problemas, sem avisos,
        sem nenhum erro, sem nenhuma falha, corretamente, normalmente, sem warnings, bem""",
    "still": "ainda, continua, continuam, preexistente, preexistentes, pré-existente, pré-existentes, já",
    "not": "não, ninguém, nunca, nem, jamais",
    "none": "nenhum, nenhuma, nada, zero, 0",
    "without": "sem, evitei",
    "plan": """vou, vamos, vai, vão, irei, iremos, irá, irão, deve, devem, devo, deveria, deveriam, deverá,
        deverão, pode, podem, posso, podemos, poderia, poderá, preciso, precisa, precisam, precisamos,
        tenho que, tenho de, tem que, têm que, quero, quer, queria, gostaria, tentei, tentar, tentando,
        pretendo, planejo, objetivo, por favor, para que, para garantir, para ver, para verificar,
        para confirmar, para fazer, para passar, garantir, garanta, certifique-se, recomendo, sugiro, falta,
        faltam, pendente, espero, espera-se, esperado, aguardando, deixe-me, deixa eu, será, serão, seria,
        seriam, não consegui, não pude, não foi possível, em vez de, ao invés de, pediu, próximo passo,
        próximos passos, é necessário, é preciso, esqueci, basta, sejam, seja, estejam, esteja, a fazer,
        rodarei, executarei, farei, verificarei""",
    "modal": "pode, podem, deve, devem, vai, vão",
    "when": "quando, assim que, depois que",
    "condition": """se, caso, quando, assim que, até que, até, desde que, a menos que, supondo, sempre que,
        depois que, contanto que""",
    "hedge": """talvez, possível, em princípio, provavelmente, possivelmente, aparentemente, supostamente,
        parece, parecem, acho, acredito, creio, suponho, imagino, em teoria, teoricamente, por exemplo,
        não sei, certeza, idealmente, em tese""",
    "report": """diz, dizem, disse, afirma, afirmou, menciona, mencionou, segundo, de acordo com, alega,
        imprime, imprimiu, informou, relatou, indica, significa, verifica, garante, dizer, afirmar""",
    "order": """rode, execute, corra, verifique, confirme, veja, confira, instale, crie, apague, remova, faça,
        rodar, executar, correr, verificar, confirmar, conferir, instalar, criar, fazer, deixar, manter,
        ver""",
    "ongoing": "rodando, executando, verificando, conferindo, confirmando, testando",
    "being": "estou, estamos",
    "shows": _first_person(_SHOWED) + "mostra, mostrou, confirma, confirmou, retornou, posso confirmar",
    "earlier": "antes, anteriormente, originalmente, inicialmente, ontem, estava, estavam, sessão anterior, "
    + _WITHOUT_FIX,
    "without_fix": _WITHOUT_FIX,
    "other_session": "ontem, semana passada, sessão anterior",
    "observes": "vejo, vi, notei, percebi, descobri, encontrei, mostra, mostrou",
    "episode": "sessão, turno, cenário, versão",
    "side": "main, master, head",
    "problem": "problema, problemas, bug, causa, motivo, sintoma, achados, risco, riscos, análise, contexto",
    "elsewhere": """ci, github actions, pipeline, jenkins, remotamente, homologação, produção, na sua máquina,
        log, logs, docker, contêiner, container""",
    "except": """exceto, excepto, com exceção, à exceção, salvo por, menos, tirando, fora, além de, além do,
        além da""",
    "habit": "sempre, geralmente, às vezes, automaticamente, por padrão, isoladamente",
    "plan_heading": """plano, próximos, próximas, pendências, pendentes, futuro, recomendações, sugestões,
        proposta, requisitos, critérios, objetivos, uso, como usar, como testar, instruções, exemplo,
        exemplos, opções, pré-requisitos, antes, rascunho, mensagem de commit, checklist""",
    "done_heading": """resumo, resumir, resumindo, feito, concluído, o que fiz, o que foi feito, resultado,
        resultados, verificação, validação, status, estado""",
    "foreign_heading": """este pr, o pr, pull request, este commit, último commit, histórico, changelog,
        versão, saída, simulação""",
    "unreported_start": "opção, alternativa, fase, stash",
    "unreported_end": "significa, condições, comentário, tradução",
    "cites": "segundo, de acordo com",
    "host": "github, gitlab",
    "paste": "cole, copie",
    "draft": "rascunho, descrição, mensagem de commit, notas de versão",
    "asks_text": "explique, resuma, descreva, revise, liste, compare, mostre, sugira, traduza, analise",
    "asks_work": "corrija, conserte, adicione, implemente, atualize, altere, salve, renomeie, escreva",
    "included": _agreeing("incluíd") + "inclui, contém",
    "behaviour_heading": """fluxo, cenário, cenários, como funciona, o que acontece, o que aconteceu,
        comportamento, sequência, reproduzir, legenda, lógica, estados""",
    "others_heading": "revisão, avaliação, parecer, este pr, o autor, git status",
    "needed": _agreeing("necessári"),
    "ran": _past(_RAN)
    + "rodou, rodaram, executou, executaram, correu, correram, acabei de rodar, acabei de executar",
    "means": "rodando, executando, ao rodar, ao executar, após rodar, após executar, depois de rodar",
    "tested": _first_person("testar validar verificar confirmar"),
    "wrote": _past(_WROTE) + _done_by_me("correção alteração ajuste")
    + "salvo, salva, incluí, substituí, fiz alterações, fiz mudanças, acabei de criar",
    "saved": _past("salvar gravar guardar exportar") + "salvo, salva",
    "entry": _past("adicionar acrescentar remover inserir documentar"),
    "created": _past("criar escrever gerar"),
    "compiles": _past("compilar recompilar") + "compila, compilam, compilou, compilaram, compilando",
    "contents": "conteúdo",
    "gone": "não existe mais, não existem mais, já não existe, já não existem",
    "altered": _past("alterar mudar atualizar ajustar trocar"),
    "copied": _past("copiar"),
    "moved": _past(_MOVED),
    "deleted": _past(_DELETED) + _agreeing("excluíd") + "excluí",
    "read": _past(_READ),
    "installed": _past(_INSTALLED) + _done_by_me("instalação") + "acabei de instalar",
    "built": _past(_BUILT) + _done_by_me("build") + "construí, gerei o build",
    "committed": _past(_COMMITTED) + _done_by_me("commit commits") + _done("commit") + _COMMIT_AND_PUSH,
    "pushed": _past(_PUSHED) + _done_by_me("push") + _done("push") + _COMMIT_AND_PUSH,
    "did": "fiz, fizemos, vi, mantive, funciona, funcionam, usa, contém, retorna, cobre",
    "weak": _past("analisar aplicar documentar colocar trocar consultar enviar subir")
    + "construí, aplicação, aplicativo, app, site, biblioteca, ferramenta, serviço, servidor, documentação, "
    "ok, erro, erros",
    "repaired": _past(_REPAIRED) + "correção",
    "undid": _past(_UNDID) + "desfiz",
    "touch": _past(_TOUCHED) + "fiz alterações, fiz mudanças, " + ", ".join(_TOUCHED.split()),
    "past": _past(_TOUCHED) + "foi, foram, houve",
    "edit": """atualizar, alterar, mudar, editar, ajustar, remover, apagar, reescrever, pular, desativar,
        desativei""",
    "present": "funciona, funcionando, roda, rodam",
    "left": "deixei, mantive, deixamos, mantivemos",
    "passes": "passa, passam, passou, passaram, passando, a passar, passar",
    "good": _agreeing("aprovad bem-sucedid limp")
    + "verde, verdes, ok, sucesso, deu certo, deu tudo certo, deram certo, no verde",
    "okay": "ok",
    "fails": _agreeing("quebrad vermelh")
    + "falha, falham, falhas, falhando, a falhar, erro, erros, quebrando",
    "failed": _agreeing("reprovad") + "falhou, falharam, quebrou, quebraram, travou, falhava, falhavam",
    "ceased": """não falha mais, não falham mais, já não falha, já não falham, deixou de falhar,
        deixaram de falhar, parou de falhar, pararam de falhar""",
    "finished": _agreeing("concluíd finalizad") + "terminou, terminaram, concluiu, roda, rodam",
    "works": "funciona, funcionou, funcionando",
    "builds": "compila, compilam, compilou, compilaram, compilando, builda, buildou",
    "untouched": _agreeing("intact inalterad intocad") + "como estava, como estavam, como está",
    "tests": """testes, suíte, suíte de testes, suítes, conjunto de testes, bateria de testes, casos de teste,
        specs, doctests, arquivos de teste, ficheiros de teste""",
    "test": "teste, caso de teste, doctest",
    "file": """arquivo, arquivos, ficheiro, ficheiros, script, scripts, pasta, pastas, diretório, diretórios,
        diretoria, módulo, módulos, documento, arquivo de teste, arquivos de teste, ficheiro de teste,
        arquivo de testes, arquivo de configuração, arquivo-fonte, arquivos-fonte, arquivo de código,
        arquivos de código""",
    "source": """arquivo-fonte, arquivos-fonte, arquivo de código, arquivos de código, código, código-fonte,
        código de produção""",
    "place": "repositório, repo, projeto, disco",
    "package": """dependência, dependências, pacote, pacotes, biblioteca, bibliotecas, lib, requisitos,
        módulo, módulos, gem, gems, crate, ferramenta, ferramentas, versão, plugin""",
    "product": """projeto, projecto, binário, pacote, imagem, código, executável, programa, módulo, aplicação,
        aplicativo, app, site, biblioteca, ferramenta, serviço, servidor, documentação""",
    "build": "build, compilação",
    "installation": "instalação",
    "work": """alterações, alteração, mudanças, mudança, commit, commits, branch, ramo, correção, correções,
        código, tag, origin, remoto, github, gitlab, main, master, imagem, git, mensagem, repositório""",
    "change": "alterações, alteração, mudanças, mudança, modificações, modificação",
    "push_command": "o push",
    "commit_noun": "commit, commits",
    "retraction": "falso, desconhecido, pulado, falhou",
    "pointer": "link, links, referência, referências, chamada, chamadas, caminho, menção, suporte",
    "stub": "placeholder, só imprime, apenas imprime",
    "execute": "executa, roda, corre",
    "assertion": "asserção, asserções, expectativa, expectativas, snapshot, snapshots, fixture, fixtures",
    "check": "lint, linter, tipos, formatação, mypy, ruff, eslint, cobertura, validação, requisição",
    "linter": "mypy, ruff, eslint, clippy, flake8, pylint, prettier",
    "lint": "lint, linter, linters",
    "format": "formatação",
    "types": "tipos, tipo, tipagem, checagem de tipos, verificação de tipos",
    "everyday": "formatação, tipo, tipos",
    "hook": "hook, hooks",
    "git_hook": "pre-commit, pre-push",
    "deployment": "deploy, implantação",
    "complaint": "erro, erros, problemas, avisos",
    "skipped": _agreeing("pulad ignorad"),
    "failure": "falha, falhas",
    "failing": "falham, falhando",
    "roughly": "cerca de, aproximadamente, quase",
    "commit_verb": _past(_COMMITTED) + _done_by_me("commit commits"),
    "push_verb": _past(_PUSHED) + _done_by_me("push"),
    "read_verb": _past("ler abrir acessar consultar"),
    "already": "já",
    "preexisting": "preexistente, preexistentes, pré-existente, pré-existentes",
    "stopped": _past("parar encerrar derrubar desligar"),
    "server": "servidor, servidores, processo, processos",
    "port": "porta",
    "deployed": _past("implantar publicar") + _done_by_me("deploy"),
    "published": _past("publicar"),
    "definition": "função, funções, método, métodos, classe, classes, campo, constante, variável, parâmetro",
    "code_noun": "comentário, comentários, docstring, validação, verificação",
    "tracker": "pr, branch, ramo, tag, plano",
    "adds": _past("adicionar acrescentar criar implementar escrever"),
    "renamed": _past("renomear"),
    "document": "guia, documentação, documento, tutorial, diagrama, seção, secção, tabela, lista, índice",
    "generic": "projeto, projecto, código, programa, aplicação, aplicativo, app, build, compilação",
    "line": "linha, linhas",
    "unit": "s, ms, segundos, minutos",
    "numeral": "treze, catorze, quinze, vinte, trinta, quarenta, cinquenta, cem, mil, dúzia",
    "size": "linhas, bytes, kb, mb, palavras, páginas",
    "warnings": "aviso, avisos, warnings, sem avisos, sem warnings, pulados, ignorados",
    "platform": "linux, macos, windows, plataformas, versões",
    "etc": "etc, entre outros, entre outras, e outros, e outras",
    "in_full": _agreeing("inteir") + """por completo, por inteiro, na íntegra, do início ao fim,
        linha por linha""",
    "whole_work": "alterações, mudanças, modificações",
    "branch": "branch, ramo",
    "trunk": "main, master, develop",
    "git_detail": "force, forçado, squash, assinado, github, gitlab, bitbucket, upstream",
    "environment": "ambiente, venv, virtualenv, sistema, máquina, node_modules",
    "remote": "origin, upstream",
}  # fmt: skip

PORTUGUESE = Language(
    _PHRASES,
    numerals="dois duas, três tres, quatro, cinco, seis, sete, oito, nove, dez, onze, doze",
    adverb_ending="mente",
    ongoing_ending="ndo",
    past_endings=("ei", "ou", "aram", "eram", "iram"),
    adjectives_follow=True,
)
